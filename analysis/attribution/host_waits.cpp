#include "analysis/attribution/host_waits.hpp"

#include "analysis/attribution/site_attributes.hpp"

namespace kernmark {
namespace {

// Below this, it is the wait that costs, and not the copy.
constexpr Time kLargeCopyNs = 50'000;

}  // namespace

void HostWaits::add_events(const Window& window) {
  for (const HostEvent& event : window.events) {
    if (event.kind == EventKind::site_of_wait) sites_[event.thread].push_back(event);
    const bool can_be_loader = event.kind == EventKind::buffer || event.kind == EventKind::application_range;
    if (!can_be_loader || event.end == kNever || !view_of(event.text).starts_with(kDataLoader)) continue;
    found_.add(named({event.start, event.end, HostWait::Kind::for_data_loader}, "DataLoader", event.payload));
  }
}

HostWait HostWaits::named(HostWait wait, std::string_view name, SiteId id) {
  const auto site = trace_.op_sites.find(id);
  wait.frame = pool_.child(nullptr, pool_.intern(name), FrameKind::op);
  if (site == trace_.op_sites.end()) return wait;
  wait.source = site->second.source;
  const auto [known, is_new] = user_sources_.try_emplace(id);
  if (is_new) known->second = user_source_in(view_of(site->second.attributes), pool_);
  wait.user_source = known->second;
  return wait;
}

void HostWaits::add_launch(const ApiCall& call, const Launch& launch) {
  take_calls_before(call.start);
  const bool is_large = launch.name->is_pageable && launch.duration() >= kLargeCopyNs;
  const HostWait& wait = after_last_launch_[call.thread] = {
      call.start,   call.end,        is_large ? HostWait::Kind::for_pageable_copy : HostWait::Kind::for_gpu,
      launch.frame, launch.source(), launch.user_source(),
      ++launches_};
  // A blocking copy returns only when it is done, and a pageable one when most of it is.
  const bool is_copy = launch.name->kind == OperationKind::transfer && launch.graph_node == 0;
  const Time skew = call.end - call.start > 10 * kClockSkewNs ? kClockSkewNs : 0;
  if (is_copy && (call.end + skew >= launch.end || is_large)) found_.add(wait);
}

void HostWaits::take_calls_before(Time moment) {
  for (; calls_.get() && calls_.get()->start < moment; calls_.advance()) {
    const WaitingCall& call = *calls_.get();
    SiteId own_site = 0;
    for (std::deque<HostEvent>& sites = sites_[call.thread]; !sites.empty() && sites[0].start < call.end;
         sites.pop_front())
      own_site = sites[0].payload;
    const auto last = after_last_launch_.find(call.thread);
    if (last == after_last_launch_.end()) continue;
    const HostWait& place = last->second;
    // A runtime's call has the driver's inside it, and a trace may list both.
    if (call.start < place.end) continue;
    last->second =
        own_site != 0
            ? named({call.start, call.end, HostWait::Kind::for_gpu}, kSynchronise, own_site)
            : HostWait{call.start, call.end, place.kind, place.frame, place.source, place.user_source};
    last->second.launches_before = launches_;
    found_.add(last->second);
  }
}

}  // namespace kernmark
