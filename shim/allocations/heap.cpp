#include "shim/allocations/heap.hpp"

#include <boost/container_hash/hash.hpp>
#include <tuple>
#include <utility>

#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

// Bounds the list of frees, to 6 MiB, in a program that has neither steps nor models.
constexpr std::uint64_t kLongestWindow = 1U << 18U;

}  // namespace

std::size_t Heap::SiteHash::operator()(const AllocationSite& site) const {
  const Label& label = site.label;
  return boost::hash_value(
      std::tuple(label.phase, label.scope, label.buffer, site.source ? site.source : site.stack));
}

Heap::Origin& Heap::origin_of(const AllocationSite& site) {
  if (const auto known = origins_by_site_.find(site); known != origins_by_site_.end()) return *known->second;
  const std::string_view phase = view_of(site.label.phase);
  const Pass pass = site == AllocationSite{}                   ? Pass::unknown
                    : phase.empty() || phase == phases::kInput ? Pass::none
                    : phase == phases::kForward                ? Pass::forward
                    : phase == phases::kRecompute              ? Pass::recompute
                                                               : Pass::other;
  Origin& made = origins_.emplace_back(Origin{.pass = pass, .site = site});
  origins_by_site_[site] = &made;
  return made;
}

// Steps repeat, and this spares most allocations the table's cache misses.
Heap::Origin& Heap::next_origin(const AllocationSite& site) {
  if (last_origin_->site == site) return *last_origin_;
  Origin*& successor = last_origin_->successor;
  if (!successor || successor->site != site) successor = &origin_of(site);
  return *(last_origin_ = successor);
}

// What is alive at a site's first request of a round has been left by earlier rounds.
void Heap::count_in(Origin& origin, Bytes size) {
  Level& now = origin.now;
  now.steps = steps_;
  if (std::exchange(now.round, round_) != round_ && now.count > origin.last_rise.count) {
    if (origin.rises++ == 0) origin.first_rise = now;
    origin.last_rise = now;
  }
  ++now.count;
  now.bytes += size;
}

void Heap::allocate(const MemoryRequest& request, const AllocationSite& site) {
  // Destroying a context frees its memory with no call.
  if (!request.is_of_framework) free(request.address, false, false);
  if (clock_ - window_.start >= kLongestWindow) end_window();
  Origin& origin = next_origin(site);
  const Allocation allocation{
      request.size,          ++clock_, &origin, std::nullopt, request.is_of_framework, request.is_in_pool,
      request.is_in_backward};
  if (!(request.is_of_framework ? of_framework_ : of_driver_).try_emplace(request.address, allocation).second)
    return;
  count_in(origin, request.size);
  if (request.is_in_backward && origin.pass != Pass::recompute) backward_tick_ = clock_;
  if (request.is_in_pool) bytes_in_pools_ += request.size;
  if (failure_ && failure_->outcome == FailedAllocation::Outcome::last) {
    failure_->outcome = FailedAllocation::Outcome::survived;
    ++version_;
  }
  const Bytes bytes = (request.is_of_framework ? framework_bytes_ : driver_bytes_) += request.size;
  // The first step begins with the set-up, so an equal peak in a later one makes the better picture.
  const bool is_higher =
      bytes > peak_.bytes || (bytes == peak_.bytes && steps_ > 0 && !peak_.is_in_whole_step);
  if (!is_higher || !is_counted(allocation)) return;
  peak_ = {bytes, clock_, steps_ > 0, &origin, step_, reserved_, kept_for_graphs()};
  kept_ = {0, 0};
  ++version_;
}

void Heap::give_to(Allocation& allocation, const AllocationSite& site) {
  Level& old = std::exchange(allocation.origin, &origin_of(site))->now;
  --old.count;
  old.bytes -= allocation.size;
  ++allocation.origin->now.count;
  allocation.origin->now.bytes += allocation.size;
}

void Heap::correct(const MemoryRequest& request, const AllocationSite& site) {
  Allocations& live = request.is_of_framework ? of_framework_ : of_driver_;
  const auto found = live.find(request.address);
  if (found == live.end()) return;
  give_to(found->second, site);
  if (found->second.born == peak_.tick) peak_.origin = found->second.origin;
}

void Heap::forget(Allocations::iterator found) {
  const Allocation& allocation = found->second;
  --allocation.origin->now.count;
  allocation.origin->now.bytes -= allocation.size;
  if (allocation.is_in_pool) bytes_in_pools_ -= allocation.size;
  (allocation.is_of_framework ? framework_bytes_ : driver_bytes_) -= allocation.size;
  (allocation.is_of_framework ? of_framework_ : of_driver_).erase(found);
}

void Heap::free(std::uintptr_t address, bool is_of_framework, bool is_in_backward) {
  Allocations& live = is_of_framework ? of_framework_ : of_driver_;
  const auto found = live.find(address);
  if (found == live.end()) return;
  Freed freed{found->second, ++clock_};
  freed.allocation.kind = kind_of(found->second, is_in_backward ? End::in_backward : End::elsewhere);
  forget(found);
  // A recurrent cell's activations also pile up with each call, but backward takes them away.
  if (Origin& origin = *freed.allocation.origin; is_in_backward && origin.now.count == 0) {
    origin.rises = 0;
    origin.last_rise = {};
  }
  window_.freed.push_back(freed);
  if (freed.allocation.born <= kept_.end) kept_.freed.push_back(freed);
}

MemoryKind Heap::kind_of(const Allocation& allocation, End end) const {
  if (allocation.kind) return *allocation.kind;
  if (!allocation.is_of_framework) return MemoryKind::other;
  const Pass pass = allocation.origin->pass;
  const bool has_seen_backward = backward_tick_ > allocation.born;
  if (allocation.is_of_backward) {
    if (pass == Pass::recompute) return has_seen_backward ? MemoryKind::activations : MemoryKind::temporary;
    if (end == End::in_backward) return MemoryKind::temporary;
    // What a backward pass leaves behind are its gradients, unless a census has shown otherwise.
    return allocation.born < census_tick_ ? MemoryKind::other : MemoryKind::gradients;
  }
  // Such as a library's workspace, or a cache.
  if (allocation.born <= step_ticks_[1]) return MemoryKind::other;
  if (pass == Pass::forward)
    return has_seen_backward || end != End::elsewhere ? MemoryKind::activations : MemoryKind::temporary;
  if (end == End::in_backward && pass != Pass::other) return MemoryKind::activations;
  return end == End::none || pass == Pass::none ? MemoryKind::other : MemoryKind::temporary;
}

void Heap::move(std::uintptr_t from, std::uintptr_t to) {
  if (!of_driver_.contains(from)) return;
  free(to, false, false);
  const Allocation allocation = of_driver_.at(from);
  of_driver_.erase(from);
  of_driver_.emplace(to, allocation);
}

void Heap::unmap(std::uintptr_t address, Bytes size) {
  for (std::uintptr_t at = address; at < address + size && of_driver_.contains(at);)
    free(std::exchange(at, at + of_driver_.at(at).size), false, false);
}

void Heap::reserve(const MemoryRequest& segment) {
  if (!std::exchange(has_framework_, true)) peak_ = {};
  // The driver's hook has just seen the same memory.
  for (std::uintptr_t at = segment.address; at < segment.address + segment.size && of_driver_.contains(at);)
    forget(of_driver_.find(std::exchange(at, at + of_driver_.at(at).size)));
  most_reserved_ = std::max(most_reserved_, reserved_ += segment.size);
  if (segment.is_in_pool) reserved_in_pools_ += segment.size;
  ++version_;
}

void Heap::release(const MemoryRequest& segment) {
  reserved_ -= std::min(reserved_, segment.size);
  if (segment.is_in_pool) reserved_in_pools_ -= std::min(reserved_in_pools_, segment.size);
}

void Heap::end_window() {
  window_.end = clock_;
  if (peak_.tick > window_.start) {
    std::swap(kept_, window_);
    ++version_;
  }
  window_.start = clock_;
  window_.end = kNever;
  window_.freed.clear();
}

void Heap::begin_step(std::uint64_t number) {
  // A step begins a second time if the one before turns out not to have ended.
  if (std::exchange(step_, number) == number && steps_ > 0) return;
  ++steps_;
  ++round_;
  step_ticks_ = {clock_, step_ticks_[0]};
  end_window();
}

void Heap::begin_model_call() {
  ++round_;
  if (steps_ == 0) end_window();
}

void Heap::classify(const KnownTensor& tensor) {
  const auto found = of_framework_.find(tensor.address);
  if (found == of_framework_.end()) return;
  Allocation& allocation = found->second;
  const std::optional<MemoryKind> known = allocation.kind;
  // A storage that has two uses goes by the first of them in the list of kinds.
  if (known && *known < tensor.kind) return;
  allocation.kind = tensor.kind;
  AllocationSite site = allocation.origin->site;
  Label owner = tensor.owner;
  if (owner.empty() || (tensor.kind == MemoryKind::gradients && site.label.phase)) return;
  // A flat storage holds the tensors of several modules.
  if (known == tensor.kind && site.label.program && !site.label.phase)
    owner = site.label.program == owner.program ? agreement(site.label, owner) : site.label;
  site.label = owner;
  give_to(allocation, site);
}

void Heap::end_census() {
  census_tick_ = ++clock_;
  ++version_;
}

void Heap::note_capacity(Bytes free, Bytes total) {
  total_ = total;
  held_at_capacity_ = held();
  foreign_ = total - std::min(total, free + held());
}

void Heap::fail(const MemoryRequest& request, const AllocationSite& site, Bytes free, Bytes limit) {
  if (total_ == 0 || !request.is_of_framework) total_ = limit;
  // The exception frees the activations, as backward would have.
  if (request.is_of_framework) backward_tick_ = ++clock_;
  failure_ = {moment_at(clock_, {}), request.size, limit < total_ ? limit : 0};
  MemoryMoment& moment = failure_->moment;
  moment.site = site;
  moment.step = steps_ > 0 ? step_ : 0;
  moment.reserved = reserved_;
  moment.kept_for_graphs = kept_for_graphs();
  moment.foreign = total_ - std::min(total_, free + held());
  is_failure_of_framework_ = request.is_of_framework;
  ++version_;
}

// A library's failure comes as any kind of error.
void Heap::note_uncaught_error(bool is_out_of_memory) {
  if (!failure_ || !is_failure_of_framework_) return;
  failure_->outcome =
      is_out_of_memory ? FailedAllocation::Outcome::fatal : FailedAllocation::Outcome::survived;
  ++version_;
}

}  // namespace kernmark
