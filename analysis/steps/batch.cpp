#include "analysis/steps/batch.hpp"

#include <algorithm>
#include <charconv>

namespace kernmark {

std::optional<Batch> Batch::in_name(std::string_view name) {
  const std::size_t colon = name.find(": ");
  if (colon == std::string_view::npos) return std::nullopt;
  name.remove_prefix(colon + 2);
  const auto* phase = std::ranges::find(kBatchPhaseNames, name.substr(0, name.find(' ')));
  if (phase == kBatchPhaseNames.end()) return std::nullopt;
  Batch batch{static_cast<Phase>(phase - kBatchPhaseNames.begin())};
  const auto read = [&](std::string_view key, auto& value) {
    if (const std::size_t found = name.find(key); found != std::string_view::npos)
      std::from_chars(name.data() + found + key.size(), name.data() + name.size(), value);
  };
  read(" requests=", batch.requests);
  read(" tokens=", batch.tokens);
  read(" padded=", batch.padded);
  read(" decoding=", batch.decoding);
  read(" waiting=", batch.waiting);
  read(" read_bytes=", batch.read_bytes);
  batch.padded = std::max(batch.padded, batch.tokens);
  return batch;
}

}  // namespace kernmark
