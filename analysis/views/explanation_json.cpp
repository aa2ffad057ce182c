#include <cmath>

#include "analysis/findings/percentile.hpp"
#include "analysis/views/counter_formats.hpp"
#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/explanation_keys.hpp"

namespace kernmark {
namespace {

constexpr std::size_t kMostSites = 2000;
constexpr std::size_t kMostRowsOfHost = 200;
constexpr std::size_t kMostPlacesOfFinding = 5;
constexpr std::array kSourceNames{"marks", "ranges", "model_calls", "period", "none", "engine"};

void write_number_or_null(JsonWriter& json, bool is_known, double value) {
  is_known ? json.number(value) : json.null();
}

void write_place(JsonWriter& json, const NamedPlace& place, double steps) {
  write_name(json, place);
  json.key("ns_per_step").integer(std::llround(static_cast<double>(place.cost.ns) / steps));
  json.key("count_per_step").number(static_cast<double>(place.cost.count) / steps);
}

void write_work(JsonWriter& json, const Account& account, const Cost& cost) {
  const auto with_roofline = static_cast<double>(cost.ns_with_roofline);
  json.key("flops_per_step").number(account.per_step(cost.work.flops));
  json.key("bytes_per_step").number(account.per_step(cost.work.bytes));
  json.key("ns_with_work_per_step").integer(std::llround(account.per_step(cost.ns_with_work)));
  write_number_or_null(json.key("roofline_share"), with_roofline > 0,
                       std::min(1.0, cost.least_ns / std::max(with_roofline, 1.0)));
  write_number_or_null(json.key("lost_ns_per_step"), with_roofline > 0,
                       std::round(account.per_step(cost.lost_ns())));
}

void write_sites(JsonWriter& json, const KindOfStep& kind, const MoreAboutSite& more) {
  const Account& account = kind.account;
  const std::vector<NamedPlace> places = named_places(account.places_of(Use::compute));
  json.list(at_most(kMostSites, places), [&](const NamedPlace& place) {
    json.object([&] {
      const MainPart& main = place.cost.main;
      write_place(json, place, static_cast<double>(account.steps));
      write_work(json, account, place.cost);
      write_counters(json, kind, place.cost.measured, place.cost.ns, place.cost.work.bytes);
      json.key("kernel").text_or_null(main.kernel);
      write_text_or_null(json.key("dtype"),
                         std::string(kDataTypeNames.at(static_cast<std::size_t>(main.operands.dtype))));
      json.key("shapes").text_or_null(main.operands.shapes);
      if (more) more(json, main);
    });
  });
}

void write_host(JsonWriter& json, const Account& account) {
  json.key("host_in_gaps").list(at_most(kMostRowsOfHost, host_places(account)), [&](const HostPlace& each) {
    json.object([&] {
      json.key("state").text(kHostStateNames.at(static_cast<std::size_t>(each.state)));
      write_name(json, each.place);
      json.key("ns_per_step").integer(std::llround(account.per_step(each.place.cost.ns)));
    });
  });
}

void write_peaks(JsonWriter& json, const Peaks& peaks) {
  json.object([&] {
    if (peaks.bytes > 0) json.key("memory").number(peaks.bytes);
    for (std::size_t dtype = 0; dtype < peaks.flops.size(); ++dtype) {
      if (peaks.flops.at(dtype) > 0) json.key(kDataTypeNames.at(dtype)).number(peaks.flops.at(dtype));
    }
  });
}

void write_collectives(JsonWriter& json, const LateRanks::Result& ranks) {
  json.key("transfer_ns").integer(std::llround(ranks.transfer_ns));
  json.key("waiting_ns").integer(std::llround(ranks.waiting_ns));
  write_text_or_null(json.key("latest"), ranks.late_device);
  if (!ranks.is_paired) json.key("unpaired").boolean(true);
  json.key("places").list(named_places(ranks.transfers), [&](const NamedPlace& place) {
    json.object([&] {
      write_place(json, place, static_cast<double>(ranks.device_steps));
      const auto ns = static_cast<double>(place.cost.ns_with_work);
      write_number_or_null(json.key("bus_bytes_per_second"), ns > 0,
                           std::round(1e9 * place.cost.work.bytes / std::max(ns, 1.0)));
    });
  });
}

void write_percentiles(JsonWriter& json, const KindOfStep& kind) {
  std::vector<Time> walls(kind.in_mean.size());
  std::ranges::transform(kind.in_mean, walls.begin(), &std::pair<std::uint64_t, Time>::second);
  json.key("p50_ns").integer(at_percent(walls, 50));
  json.key("p99_ns").integer(at_percent(walls, 99));
}

void write_kind(JsonWriter& json, const Explanation& explanation, const KindOfStep& kind,
                const MoreAboutSite& more) {
  const Account& account = kind.account;
  const std::optional<LateRanks::Result> ranks = kind.ranks.result();
  write_text_or_null(json.key("program"), kind.program);
  write_text_or_null(json.key("name"), kind.name);
  json.key("share").number(kind.share);
  json.key("step").object([&] {
    json.key("count").count(kind.count);
    write_step_times(json, explanation, kind);
    write_percentiles(json, kind);
    json.key("launches").number(account.per_step(account.launches));
  });
  write_account(json, account);
  json.key("profiler_idle_ns_estimate").integer(std::llround(account.per_step(account.of(Use::profiler))));
  json.key("profiling").object([&] {
    json.key("basis").text(kCostBasisNames.at(static_cast<std::size_t>(kind.profiling.basis)));
    json.key("ns_per_call").integer(std::llround(kind.profiling.ns_per_call));
  });
  json.key("findings").list(explanation.findings_in(kind), [&](const Finding& each) {
    const PlacesOfFault places = places_of_fault(each.places);
    json.object([&] {
      write_finding(json, each, places);
      json.key("places").list(at_most(kMostPlacesOfFinding, places.all), [&](const NamedPlace& place) {
        json.object([&] { write_place(json, place, static_cast<double>(account.steps)); });
      });
    });
  });
  json.key("replay").object([&] {
    json.key("steps").number(kind.replay.steps);
    json.key("recorded_ns").integer(std::llround(kind.replay.recorded_ns));
    json.key("replayed_ns").integer(std::llround(kind.replay.replayed_ns));
  });
  json.key("copies").object([&] {
    json.key("bytes_per_step").number(account.per_step(account.bytes_copied));
    json.key("pageable_bytes_per_step").number(account.per_step(account.pageable_bytes));
  });
  write_text_or_null(json.key("device"), kind.peaks.device);
  write_peaks(json.key("peaks"), kind.peaks);
  json.key("work").object([&] {
    const Cost all = total_of(account.places_of(Use::compute));
    json.key("ns_per_step").integer(std::llround(account.per_step(all.ns)));
    write_work(json, account, all);
  });
  write_clocks_and_counters(json, kind);
  write_sites(json.key("sites"), kind, more);
  write_host(json, account);
  write_costliest(json, account, kMostRowsOfHost,
                  [&](const BothSides& cost) { write_counters(json, kind, cost.measured, cost.gpu_ns); });
  if (ranks) json.key("collectives").object([&] { write_collectives(json, *ranks); });
  json.key("devices").list(kind.devices, [&](const auto& device) {
    json.object([&] {
      json.key("name").text(device.first);
      write_account(json, device.second);
    });
  });
  json.key("steps").list(kind.in_mean, [&](const auto& step) {
    json.object([&] {
      json.key("number").count(step.first);
      json.key("wall_ns").integer(step.second);
    });
  });
}

}  // namespace

void write_explanation(JsonWriter& json, const Explanation& explanation, const MoreAboutSite& more) {
  const Explanation::Run& run = explanation.run();
  json.key("steps_from").text(kSourceNames.at(static_cast<std::size_t>(run.source)));
  json.key("left_out").object([&] {
    json.key("steps").count(run.left_out);
    json.key("ns").integer(run.left_out_ns);
  });
  json.key("covered_share").number(explanation.covered_share());
  write_text_or_null(json.key("doubt"), explanation.doubt());
  json.key("exit_status");
  run.exit_status ? json.integer(*run.exit_status) : json.null();
  write_stalls(json, explanation.stalls());
  write_serving(json, explanation);
  write_memory_in_brief(json, explanation);
  json.key("kinds").list(explanation.kinds(), [&](const KindOfStep* kind) {
    json.object([&] {
      write_kind(json, explanation, *kind, more);
      write_stalls(json, kind->stalls);
    });
  });
}

void print_explanation_json(std::ostream& out, const Explanation& explanation) {
  JsonWriter json(out);
  json.object([&] {
    write_kind(json, explanation, *explanation.kinds().front(), {});
    write_explanation(json, explanation, {});
  });
  out << '\n';
}

}  // namespace kernmark
