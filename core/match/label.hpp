#pragma once

#include <cstdint>

#include "core/map/model.hpp"

namespace kernmark {

// What is known of a launch. A level that is not known is null.
struct Label {
  const Text* program = nullptr;
  const Text* phase = nullptr;
  const Scope* scope = nullptr;
  const Text* buffer = nullptr;

  bool operator==(const Label&) const = default;
  bool empty() const { return *this == Label{}; }
};

inline Label label_of(const Text* program, const Site& site) {
  return {program, site.phase, site.scope, site.buffer};
}

// What is true of both.
inline Label agreement(const Label& a, const Label& b) {
  return {a.program == b.program ? a.program : nullptr, a.phase == b.phase ? a.phase : nullptr,
          common_prefix(a.scope, b.scope), a.buffer == b.buffer ? a.buffer : nullptr};
}

// The ranges of `a` that can stay open for `b`: ranges nest, so the first difference ends them all.
inline Label shared_nesting(const Label& a, const Label& b) {
  if (a.program != b.program) return {};
  if (a.phase != b.phase) return {a.program};
  if (a.scope != b.scope) return {a.program, a.phase, common_prefix(a.scope, b.scope)};
  return {a.program, a.phase, a.scope, a.buffer == b.buffer ? a.buffer : nullptr};
}

// Folds candidates, one by one, into what is true of them all.
struct SiteConsensus {
  Label label;
  const Site* site = nullptr;  // null unless all are alike
  SiteId id = 0;               // 0 unless all are one site
  bool has_any = false;

  void add(const Label& candidate, const Site* its_site) {
    add({candidate, its_site, its_site ? its_site->id : 0, true});
  }

  void add(const SiteConsensus& other) {
    if (!other.has_any) return;
    const bool alike = !has_any || (site && other.site && *site == *other.site && label == other.label);
    site = alike ? other.site : nullptr;
    id = !has_any || id == other.id ? other.id : 0;
    label = has_any ? agreement(label, other.label) : other.label;
    has_any = true;
  }
};

inline std::uint32_t range_count(const Label& label) {
  return (label.program ? 1 : 0) + (label.phase ? 1 : 0) + depth_of(label.scope) + (label.buffer ? 1 : 0);
}

}  // namespace kernmark
