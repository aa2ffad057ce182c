#include "analysis/views/explanation_keys.hpp"

#include <cmath>

#include "analysis/views/memory_formats.hpp"

namespace kernmark {

void write_text_or_null(JsonWriter& json, std::string_view text) {
  text.empty() ? json.null() : json.text(text);
}

void write_account(JsonWriter& json, const Account& account) {
  // The sums are rounded, and not the parts, so that the parts add up.
  Time sum = 0;
  const auto part = [&](const char* name, Time time) {
    const std::int64_t before = std::llround(account.per_step(sum));
    json.key(name).integer(std::llround(account.per_step(sum += time)) - before);
  };
  json.key("account").object([&] {
    part("compute_ns", account.of(Use::compute));
    part("communication_ns", account.of(Use::communication));
    part("copy_ns", account.copies());
    part("idle_ns", account.idle() + account.of(Use::profiler));
  });
  json.key("idle_ns_by_cause").object([&] {
    for (auto use = static_cast<std::size_t>(Use::waits_for_loader); use < kUses; ++use)
      part(kUseNames[use], account.time[use]);
  });
}

void write_name(JsonWriter& json, const NamedPlace& place) {
  json.key("label").text(place.label);
  write_text_or_null(json.key("source"), place.source);
  if (!place.user_source.empty()) json.key("user_source").text(place.user_source);
}

void write_memory_in_brief(JsonWriter& json, const Explanation& explanation) {
  if (explanation.memory())
    json.key("memory").object([&] { write_peak_and_headroom(json, *explanation.memory()); });
}

void write_serving(JsonWriter& json, const Explanation& explanation) {
  if (!explanation.serving()) return;
  const Serving& serving = *explanation.serving();
  const auto write_if_known = [&](const char* key, double value) {
    json.key(key);
    value > 0 ? json.integer(std::llround(value)) : json.null();
  };
  json.key("serving").object([&] {
    json.key("phases").list(serving.phases, [&](const Serving::Phase& each) {
      json.object([&] {
        json.key("phase").text(phase_name(each.phase));
        json.key("steps").count(each.steps);
        json.key("share").number(static_cast<double>(each.ns) /
                                 static_cast<double>(std::max<Time>(serving.busy_ns, 1)));
        json.key("p50_ns").integer(each.p50_ns);
        json.key("p99_ns").integer(each.p99_ns);
        json.key("batch").count(each.median_requests);
        json.key("tokens_per_second").integer(std::llround(each.tokens_per_second()));
        json.key("padding_share").number(each.padding_share());
      });
    });
    json.key("busy_ns").integer(serving.busy_ns);
    json.key("without_requests_ns").integer(serving.idle_ns);
    json.key("held_up_ns").integer(serving.held_up_ns);
    json.key("longest_hold_up_ns").integer(serving.longest_hold_up_ns);
    write_if_known("decode_read_bytes", serving.read_bytes);
    write_if_known("least_decode_ns", serving.least_decode_ns);
  });
}

void write_step_times(JsonWriter& json, const Explanation& explanation, const KindOfStep& kind) {
  if (const Serving::Phase* own =
          explanation.serving() ? explanation.serving()->find(kind.kind.phase) : nullptr) {
    json.key("phase").text(phase_name(own->phase));
    json.key("batch").count(own->median_requests);
  }
  json.key("steady").count(kind.in_mean.size());
  json.key("wall_ns").integer(std::llround(kind.wall_ns()));
  json.key("unprofiled_ns");
  kind.profiling.basis == ProfilingCost::Basis::unknown ? json.null()
                                                        : json.integer(std::llround(kind.unprofiled_ns()));
}

void write_costliest(JsonWriter& json, const Account& account, std::size_t most,
                     const std::function<void(const BothSides&)>& write_more) {
  json.key("phases").list(at_most(most, compute_by_phase(account)), [&](const auto& phase) {
    json.object([&] {
      json.key("name").text(phase.first);
      json.key("ns_per_step").integer(std::llround(phase.second));
    });
  });
  const auto write_sides = [&](const BothSides& cost, bool knows_host) {
    json.key("ns_per_step").integer(std::llround(account.per_step(cost.gpu_ns)));
    json.key("launches").number(account.per_step(cost.launches));
    json.key("host_ns_per_step");
    knows_host ? json.integer(std::llround(account.per_step(cost.host_ns))) : json.null();
    if (write_more) write_more(cost);
  };
  json.key("lines").list(at_most(most, named_lines(account)), [&](const NamedSides& line) {
    json.object([&] {
      json.key("source").text(line.place.source);
      if (!line.place.user_source.empty()) json.key("user_source").text(line.place.user_source);
      write_sides(line.cost, account.has_samples);
      json.key("syncs").number(account.per_step(line.cost.syncs));
    });
  });
  json.key("modules").list(at_most(most, named_modules(account)), [&](const NamedSides& module) {
    json.object([&] {
      json.key("label").text(module.place.label);
      write_sides(module.cost, true);
    });
  });
}

void write_finding(JsonWriter& json, const Finding& finding, const PlacesOfFault& places) {
  json.key("kind").text(finding.kind);
  json.key("ns_per_step").integer(std::llround(finding.ns_per_step));
  json.key("saves_ns").integer(std::llround(finding.saves.likely));
  json.key("saves_range_ns").list(std::array{finding.saves.least, finding.saves.most}, [&](double ns) {
    json.integer(std::llround(ns));
  });
  write_text_or_null(json.key("uncertainty"), finding.uncertainty);
  write_name(json, places.main);
  json.key("other_sources").list(places.other_lines, [&](const std::string& line) { json.text(line); });
  json.key("evidence").text(finding.evidence);
  json.key("advice").text(finding.remedy.advice);
  write_text_or_null(json.key("code"), finding.remedy.code);
  json.key("numerics").text(kNumericsNames.at(static_cast<std::size_t>(finding.remedy.numerics)));
}

void write_stalls(JsonWriter& json, std::span<const Stall> stalls) {
  json.key("stalls").list(stalls, [&](const Stall& stall) {
    json.object([&] {
      json.key("step").count(stall.step);
      json.key("ns").integer(stall.ns);
      json.key("share").number(stall.share);
      json.key("cause").text(kUseNames.at(static_cast<std::size_t>(stall.use)));
      write_name(json, named_place(stall.where));
    });
  });
}

}  // namespace kernmark
