#pragma once

#include <functional>
#include <ostream>

#include "analysis/findings/explanation.hpp"
#include "analysis/views/listings.hpp"
#include "analysis/views/summary.hpp"
#include "core/base/json_writer.hpp"

namespace kernmark {

// It fits one screen.
void print_explanation(std::ostream& out, const Explanation& explanation);
void print_explanation_markdown(std::ostream& out, const Explanation& explanation);
void print_explanation_json(std::ostream& out, const Explanation& explanation);
// A few kB, as docs/brief.schema.json describes them.
void print_explanation_brief(std::ostream& out, const Explanation& explanation);
// `summary` is of the same steps, and gives the flame graph.
void print_explanation_html(std::ostream& out, const Explanation& explanation, const Summary& summary,
                            Listings listings);

// The keys that the JSON and the page share. `more` may be empty.
using MoreAboutSite = std::function<void(JsonWriter& json, const MainPart& site)>;
void write_explanation(JsonWriter& json, const Explanation& explanation, const MoreAboutSite& more);

}  // namespace kernmark
