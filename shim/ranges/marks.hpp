// What the shim tells `kernmark report` besides ranges. docs/reference.md describes the marks.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernmark {

inline constexpr std::string_view kDomain = "kernmark";
// The program of a graph launch whose nodes agree on none.
inline constexpr std::string_view kUnnamedGraph = "CUDA graph";

enum class Mark : std::uint8_t { launch, graph, flops, bytes };
inline constexpr std::array<std::string_view, 4> kMarkTexts{"launch", "graph", "flops", "bytes"};

}  // namespace kernmark
