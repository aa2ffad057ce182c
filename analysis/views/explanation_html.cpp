#include <sstream>

#include "analysis/views/explanation_formats.hpp"
#include "analysis/views/listings.hpp"
#include "analysis/views/page.hpp"
#include "analysis/views/page_texts.hpp"
#include "analysis/views/summary_formats.hpp"

namespace kernmark {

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
      json.key("without_findings").list(explanation.kinds(), [&](const KindOfStep* kind) {
        json.text(why_there_is_no_finding(explanation, *kind));
      });
      json.key("profiling_notes").list(explanation.kinds(), [&](const KindOfStep* kind) {
        json.text(what_profiling_added(*kind));
      });
      json.key("flame_graph").text(flame_graph.str());
    });
  });
}

}  // namespace kernmark
