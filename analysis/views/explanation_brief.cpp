#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/explanation_keys.hpp"

namespace kernmark {

void print_explanation_brief(std::ostream& out, const Explanation& explanation) {
  constexpr std::size_t kMostOfEach = 3;
  constexpr std::size_t kMostCostliest = 5;
  JsonWriter json(out);
  const auto write_step = [&](const KindOfStep& kind) {
    write_text_or_null(json.key("name"), kind.name);
    json.key("share").number(kind.share);
    json.key("step").object([&] { write_step_times(json, explanation, kind); });
  };
  const KindOfStep& main = *explanation.kinds().front();
  const Findings findings = explanation.findings_in(main);
  json.object([&] {
    write_step(main);
    json.key("covered_share").number(explanation.covered_share());
    write_text_or_null(json.key("doubt"), explanation.doubt());
    json.key("findings").list(at_most(kMostOfEach, findings), [&](const Finding& each) {
      json.object([&] { write_finding(json, each, places_of_fault(each.places)); });
    });
    write_serving(json, explanation);
    write_memory_in_brief(json, explanation);
    write_account(json, main.account);
    write_costliest(json, main.account, kMostCostliest);
    write_stalls(json, at_most(kMostOfEach, explanation.stalls()));
    json.key("other_kinds")
        .list(at_most(kMostOfEach + 1, explanation.kinds()).subspan(1), [&](const KindOfStep* kind) {
          json.object([&] {
            write_step(*kind);
            const Findings its = explanation.findings_in(*kind);
            write_text_or_null(json.key("first_finding"), its.empty() ? "" : its[0].kind);
          });
        });
  });
  out << '\n';
}

}  // namespace kernmark
