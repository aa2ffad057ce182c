#include <cmath>
#include <sstream>

#include "analysis/account/bound.hpp"
#include "analysis/views/counter_formats.hpp"
#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/explanation_keys.hpp"
#include "analysis/views/explanation_wording.hpp"
#include "analysis/views/listings.hpp"
#include "analysis/views/memory_formats.hpp"
#include "analysis/views/page.hpp"
#include "analysis/views/page_texts.hpp"
#include "analysis/views/summary_formats.hpp"

namespace kernmark {
namespace {

// A span is its start, end, stream, and the number of its description.
void write_timeline(JsonWriter& json, const Timeline& timeline) {
  using Description = std::pair<std::string_view, Where>;
  std::vector<Description> descriptions;
  boost::unordered_flat_map<Description, std::size_t> numbers;
  const auto write_spans = [&](const char* key, const std::vector<Timeline::Span>& spans) {
    json.key(key).list(spans, [&](const Timeline::Span& span) {
      const auto [known, is_new] = numbers.try_emplace({span.kind, span.where}, descriptions.size());
      if (is_new) descriptions.push_back(known->first);
      json.list(std::array<std::int64_t, 4>{span.start, span.end, span.stream,
                                            static_cast<std::int64_t>(known->second)},
                [&](std::int64_t value) { json.integer(value); });
    });
  };
  json.key("step").count(timeline.step);
  json.key("ns").integer(timeline.ns);
  write_spans("host", timeline.host);
  write_spans("gpu", timeline.gpu);
  write_spans("gaps", timeline.gaps);
  json.key("descriptions").list(descriptions, [&](const Description& each) {
    json.object([&] {
      json.key("kind").text(each.first);
      json.key("phase").text_or_null(innermost_name(each.second.frame, FrameKind::phase));
      write_name(json, named_place(each.second));
    });
  });
}

// For each measured launch of the timeline: its start, its end, and the percentages of memory, tensor cores
// and multiprocessors.
void write_counter_tracks(JsonWriter& json, const KindOfStep& kind) {
  json.list(kind.timeline.gpu, [&](const Timeline::Span& span) {
    const Measured& measured = span.measured;
    if (measured.ns == 0) return;
    json.list(std::array<std::int64_t, 5>{span.start, span.end,
                                          std::llround(100 * dram_share(measured, kind.peaks)),
                                          std::llround(100 * measured.per_ns(Counter::tensor_active_ns)),
                                          std::llround(100 * measured.per_ns(Counter::sm_active_ns))},
              [&](std::int64_t value) { json.integer(value); });
  });
}

void write_for_page(JsonWriter& json, const Explanation& explanation, const KindOfStep& kind) {
  json.key("without_findings").text(why_there_is_no_finding(explanation, kind));
  json.key("profiling").text(what_profiling_added(kind));
  json.key("findings").list(explanation.findings_in(kind), [&](const Finding& finding) {
    json.object([&] {
      json.key("gain").text(what_the_fix_gains(finding, kind));
      json.key("advice").text(advice_of(finding.remedy));
    });
  });
  json.key("throttling").text(what_throttled_the_gpu(kind));
  json.key("lack_of_counters").text(what_the_counters_lack(kind));
  write_counter_tracks(json.key("counter_tracks"), kind);
  json.key("timeline").object([&] { write_timeline(json, kind.timeline); });
}

}  // namespace

void print_explanation_html(std::ostream& out, const Explanation& explanation, const Summary& summary,
                            Listings listings) {
  std::ostringstream flame_graph;
  print_flame_graph(flame_graph, summary, {});
  print_page(out, kExplanationPage, [&](JsonWriter& json) {
    json.object([&] {
      write_explanation(json, explanation, [&](JsonWriter& of_site, const MainPart& site) {
        listings.write_keys(of_site, view_of(site.attributes), view_of(site.kernel));
      });
      listings.write_all(json.key("listings"));
      json.key("ending").text(how_the_program_ended(explanation));
      json.key("method").text(how_steps_were_found(explanation));
      json.key("about_memory")
          .text(explanation.memory() ? peak_and_headroom_text(*explanation.memory()) : "");
      json.key("about_kinds").list(explanation.kinds(), [&](const KindOfStep* kind) {
        json.object([&] { write_for_page(json, explanation, *kind); });
      });
      json.key("serving_limits")
          .list(explanation.serving() ? what_limits_serving(*explanation.serving())
                                      : std::vector<std::string>{},
                [&](const std::string& sentence) { json.text(sentence); });
      json.key("flame_graph").text(flame_graph.str());
    });
  });
}

}  // namespace kernmark
