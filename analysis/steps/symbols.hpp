// The alphabet in which a run's outline is written.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>

#include "analysis/attribution/launch_table.hpp"

namespace kernmark {

// What a label, a kernel's name or a range's name says about the part that something plays in a loop.
using Traits = std::uint32_t;
namespace trait {
enum : Traits {
  kernel = 1U << 0U,  // as against a copy, a range or a mark
  graph = 1U << 1U,
  model_call = 1U << 2U,  // an invocation of a program begins
  in_program = 1U << 3U,
  forward = 1U << 4U,
  backward = 1U << 5U,
  optimizer = 1U << 6U,
  inference = 1U << 7U,
  scores = 1U << 8U,   // it computes a loss or evaluates
  samples = 1U << 9U,  // it picks a token or a class
  talks_to_host = 1U << 10U,
  range = 1U << 11U,
  step_name = 1U << 12U,  // a range such as "iteration"
  epoch_name = 1U << 13U,
  counts_up = 1U << 14U,  // a range whose numbers never come again
  restarts = 1U << 15U,   // and one whose numbers do
  mark = 1U << 16U,
  // A mark of a shim that counts whole iterations. Earlier releases marked each optimizer's update.
  iteration_mark = 1U << 17U,
  matmul = 1U << 18U,  // a library's kernel outside any op, which it has chosen for the sizes at hand
};
}

constexpr bool has_any(Traits traits, Traits wanted) { return (traits & wanted) != 0; }
constexpr bool has_all(Traits traits, Traits wanted) { return (traits & wanted) == wanted; }

// Only a graph can have more than one.
using ProgramShares = std::vector<std::pair<const Text*, double>>;

// A piece of the program that stays the same when sizes change: a module in one phase, with equal layers
// folded; an op on one line of the script; a kernel, without its tile sizes; a graph. Steps are compared by
// their regions.
struct Region {
  std::uint64_t hash = 0;  // the same in every process and run
  std::string name;
  ProgramShares programs;
  Traits traits = 0;
};

// What one kind of launch call, invocation, range or mark is written as. Loops are found by their symbols.
struct Symbol {
  std::uint32_t region = 0;
  const Frame* frame = nullptr;  // of its first launch
  const Text* range = nullptr;   // its name, if it is one
  std::uint64_t count = 0;
  std::uint64_t launches = 0;
  Time gpu_ns = 0;
  // Of one occurrence: the mean of its shares of the run's launches and of its GPU time.
  double weight = 0;
};

// The launches of one replay of a graph, as they are gathered.
struct Replay {
  std::uint64_t launches = 0;
  Time gpu_ns = 0;
  Traits traits = trait::graph;
  // The least and the greatest hash of the nodes' programs and phases stand for the set of those.
  std::uint64_t least_label = ~std::uint64_t{0};
  std::uint64_t greatest_label = 0;
  std::uint64_t sum_of_unlabelled = 0;
  ProgramShares ns_by_program;
  Time longest_ns = -1;
  std::uint32_t longest = 0;  // that node's symbol
};

// Numbers a process's symbols and regions.
class Symbols {
 public:
  struct OfLaunch {
    std::uint32_t symbol;
    std::uint32_t call;  // the symbol for the start of its invocation
    Traits traits;
    std::uint64_t program_and_phase;  // a hash, which is 0 without a program
    const Text* program;
    bool is_autotuning;
    std::uint64_t kernel;  // a hash of its name
  };
  const OfLaunch& of(const Launch& launch);
  void add_node(Replay& replay, const Launch& launch);
  std::uint32_t of(const Replay& replay);
  std::uint32_t of_range(const Text* folded_name);
  std::uint32_t of_mark(StepEnder ender);

  Region& region_of(std::uint32_t symbol) { return regions[symbols[symbol].region]; }

  std::vector<Symbol> symbols;
  std::vector<Region> regions;

 private:
  OfLaunch describe(const Launch& launch);
  std::uint32_t intern(const std::string& identity, Region region, const std::string& region_identity);

  boost::unordered_flat_map<std::tuple<const Frame*, const Text*, const OperationName*>, OfLaunch> launches_;
  boost::unordered_flat_map<const Text*, std::uint32_t> ranges_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> symbols_by_hash_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> regions_by_hash_;
};

}  // namespace kernmark
