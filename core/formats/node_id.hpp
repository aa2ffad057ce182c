// CUPTI's id for a graph node is its graph's id << 32 | the node's number.
#pragma once

#include <cstdint>

namespace kernmark {

inline std::uint32_t graph_id(std::uint64_t node) { return static_cast<std::uint32_t>(node >> 32U); }
inline std::uint32_t node_number(std::uint64_t node) { return static_cast<std::uint32_t>(node); }

}  // namespace kernmark
