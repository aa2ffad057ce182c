#pragma once

#include "analysis/steps/batch.hpp"
#include "analysis/steps/cuts.hpp"

namespace kernmark {

// What the steps of one kind do, whatever their sizes.
class Content {
 public:
  struct Entry {
    Region region;
    double weight;
  };

  Content() = default;
  explicit Content(std::vector<Entry> entries);

  // From 0 to 1: of the regions in either, the share that both have. It is 0 if each is mostly another graph.
  double likeness(const Content& other) const;
  bool is_like(const Content& other) const;
  // Whether it does nearly all that the other does, and perhaps more.
  bool contains(const Content& other) const;

  Traits traits() const;
  // The heaviest first. Those that are a small part are left out.
  std::vector<std::string_view> programs() const;
  // The heaviest region that none of the others has, or null.
  const Region* particular_region(std::span<const Content* const> others) const;

 private:
  bool has(std::uint64_t hash) const;
  std::size_t shared_with(const Content& other) const;

  std::vector<Entry> entries_;  // in order of hash
  std::uint64_t main_graph_ = 0;
};

struct StepKind {
  Content content;
  std::optional<Batch::Phase> phase;
  // Its steps are like no others, nor like one another.
  bool is_mixed = false;
};

struct StepKinds {
  std::vector<StepKind> kinds;
  std::vector<std::uint32_t> of_step;
};

StepKinds sort_into_kinds(const Outline& outline, std::span<const Cut> cuts);

}  // namespace kernmark
