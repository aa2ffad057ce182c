#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kernmark {

// What one step of a serving engine does. python/kernmark/live/engines writes it into the name of the step's
// range.
struct Batch {
  enum class Phase : std::uint8_t { prefill, decode, mixed };

  // From a name such as "step 7: decode requests=9 tokens=9 padded=16". Nothing for any other step.
  static std::optional<Batch> in_name(std::string_view name);

  Phase phase = Phase::decode;
  std::uint32_t requests = 0;
  std::uint32_t tokens = 0;
  std::uint32_t padded = 0;  // with those that only fill a graph's size
  // How many of the requests are past their prompts, and how many such wait for a later step.
  std::uint32_t decoding = 0;
  std::uint32_t waiting = 0;
  std::uint64_t read_bytes = 0;  // the weights and KV cache that a decode step must read; 0 if not known
};
inline constexpr std::array<std::string_view, 3> kBatchPhaseNames{"prefill", "decode", "mixed"};

inline std::string_view phase_name(Batch::Phase phase) {
  return kBatchPhaseNames.at(static_cast<std::size_t>(phase));
}

}  // namespace kernmark
