#pragma once

#include "analysis/attribution/profile.hpp"
#include "core/base/hash.hpp"
#include "core/match/catalog.hpp"

namespace kernmark {

// The maps that a report is given.
class ReportMaps {
 public:
  // Throws MapError.
  ReportMaps(const std::vector<std::string>& paths, TextPool& pool);

  const Catalog& catalog() const { return catalog_; }

  // Adds the source line and the work of the site that has this label, which ranges do not carry.
  void complete(Context& context) const;

 private:
  using Key = std::tuple<const Text*, const Text*, const Scope*, const Text*>;
  struct Details {
    const Text* source;
    Work work;
  };

  void add(const Text* program, const Site& site);

  Catalog catalog_;
  std::unordered_map<Key, Details, FieldHash> details_;
};

}  // namespace kernmark
