#include "cli/explain_command.hpp"

#include "analysis/system/output.hpp"
#include "analysis/views/explanation_formats.hpp"

namespace kernmark {
namespace {

// The page's listings come from the sites' attributes.
struct SummaryWithDetails : Summary {
  using Summary::Summary;
  Needs needs() const override { return {.attributes = true}; }
};

}  // namespace

void explain(const ExplainRequest& request) {
  Output output(request.output, request.sources.files());
  TextPool pool;
  const StepChoice choice = request.steps.value_or(StepChoice::steady());
  const bool is_page = request.format == "html";
  Explanation explanation(
      is_page ? Explanation::Extent::findings_and_timelines : Explanation::Extent::findings, request.peaks);
  if (is_page) {
    Grouping grouping({}, pool);
    SummaryWithDetails summary(grouping);
    read_tables(request.sources, choice, pool, {&explanation, &summary});
    print_explanation_html(output.stream(), explanation, summary,
                           {SourceStatements(request.sources.traces), request.source_context});
  } else {
    read_tables(request.sources, choice, pool, {&explanation});
    const auto print = request.format == "json"       ? print_explanation_json
                       : request.format == "brief"    ? print_explanation_brief
                       : request.format == "markdown" ? print_explanation_markdown
                                                      : print_explanation;
    print(output.stream(), explanation);
  }
  output.finish();
}

}  // namespace kernmark
