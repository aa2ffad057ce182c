#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text_pool.hpp"

namespace kernmark {

inline constexpr int kMapFormat = 1;

// The work that something declares; 0 where it declares none.
struct Work {
  double flops = 0;
  double bytes = 0;

  bool operator==(const Work&) const = default;
  bool empty() const { return flops == 0 && bytes == 0; }
};

// Names a site in traces and node tables; 0 is none. A map's sites are numbered in the file's order, from a
// hash of its bytes, so the shim and the report agree on them without a word, and any copy of the file
// serves. It has at most 53 bits, which a double holds.
using SiteId = std::uint64_t;

// One call site. Absent texts are null.
struct Site {
  const Text* kernel = nullptr;  // in canonical form; null for a library call
  const Text* phase = nullptr;   // its own, or else its program's
  const Scope* scope = nullptr;
  const Text* buffer = nullptr;  // the range's text: "buf3 buf4 = addmm gelu"
  const Text* source = nullptr;
  Work work;
  const Text* image = nullptr;  // tells equal names apart
  SiteId id = 0;

  bool is_library_call() const { return kernel == nullptr; }
  // Sites that differ only in their ids give a launch the same label.
  bool operator==(const Site& other) const {
    return kernel == other.kernel && phase == other.phase && scope == other.scope && buffer == other.buffer &&
           source == other.source && work == other.work && image == other.image;
  }
};

// An index into a program's sites.
using SiteIndex = std::uint32_t;
inline constexpr SiteIndex kProgramEnd = UINT32_MAX;

// How a site departs from "once, then the next in the list".
struct Flow {
  bool is_optional = false;
  bool repeats = false;
  std::optional<std::vector<SiteIndex>> next;

  bool operator==(const Flow&) const = default;
};

struct Program {
  const Text* name = nullptr;
  const Text* phase = nullptr;
  std::vector<Site> sites;
  bool is_hinted = false;  // the shim enters it only on a hint
  std::vector<SiteIndex> first{0};
  std::map<SiteIndex, Flow> flows;  // only the sites that have one
};

// The shim skips the sites' attributes, so that new ones cost it nothing and need no change in it.
enum class Attributes : bool { skip, keep };

struct Map {
  std::vector<Program> programs;
  std::vector<Site> kernels;
  // The JSON objects under "attributes", as the file spells them, if they were asked for.
  std::vector<std::pair<SiteId, std::string>> attributes;
};

}  // namespace kernmark
