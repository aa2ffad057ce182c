// What the forms of an explanation say of the GPU's counters and clocks.
#pragma once

#include "analysis/findings/explanation.hpp"
#include "analysis/views/places.hpp"
#include "analysis/views/table.hpp"
#include "core/base/json_writer.hpp"

namespace kernmark {

// These are empty if there is nothing to say.
std::string what_throttled_the_gpu(const KindOfStep& kind);
std::string what_the_counters_lack(const KindOfStep& kind);

// Of a site's cost. The row goes with the heading, and both lack the place.
Cells counter_heading();
Cells counter_row(const KindOfStep& kind, const Cost& cost);

// The key "counters" of launches that take `ns` in all, if the run has any. `operand_bytes` is 0 if not
// known.
void write_counters(JsonWriter& json, const KindOfStep& kind, const Measured& measured, Time ns,
                    double operand_bytes = 0);
// The keys "clocks" and "counters" of a kind of step.
void write_clocks_and_counters(JsonWriter& json, const KindOfStep& kind);

}  // namespace kernmark
