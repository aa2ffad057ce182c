// Keys that the whole JSON and the brief one share.
#pragma once

#include "analysis/findings/explanation.hpp"
#include "analysis/views/places.hpp"
#include "core/base/json_writer.hpp"

namespace kernmark {

void write_text_or_null(JsonWriter& json, std::string_view text);
void write_name(JsonWriter& json, const NamedPlace& place);
void write_step_times(JsonWriter& json, const Explanation& explanation, const KindOfStep& kind);
void write_account(JsonWriter& json, const Account& account);
// Phases, and that many lines and modules.
void write_costliest(JsonWriter& json, const Account& account, std::size_t most,
                     const std::function<void(const BothSides&)>& write_more = {});
void write_finding(JsonWriter& json, const Finding& finding, const PlacesOfFault& places);
void write_stalls(JsonWriter& json, std::span<const Stall> stalls);
void write_memory_in_brief(JsonWriter& json, const Explanation& explanation);
// Only for an engine.
void write_serving(JsonWriter& json, const Explanation& explanation);

template <class Value>
std::span<const Value> at_most(std::size_t count, const std::vector<Value>& sorted) {
  return std::span(sorted).first(std::min(count, sorted.size()));
}

}  // namespace kernmark
