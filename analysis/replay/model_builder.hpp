#pragma once

#include "analysis/account/account.hpp"
#include "analysis/replay/step_model.hpp"

namespace kernmark {

// Keeps some steps of each kind, on each device, from the launches that the account goes through.
class ModelBuilder {
 public:
  explicit ModelBuilder(const Tables& tables);

  void add(const Launch& launch, Use use, std::span<const IdleCauses::Part> gap);
  // The steps as they would be without the profiler. Each model can be taken once.
  StepModel take(std::uint16_t kind, std::uint32_t device, const ProfilingCost& cost);

 private:
  struct Collected {
    StepModel model;
    std::vector<std::size_t> rows;  // of its nodes, in the table of steps
    std::uint64_t left_out = 0;     // launches
  };

  const Tables& tables_;
  std::vector<bool> is_modelled_;  // by row
  std::map<std::pair<std::uint16_t, std::uint32_t>, Collected> collected_;
  std::vector<HostWait> waits_;  // in those steps
};

}  // namespace kernmark
