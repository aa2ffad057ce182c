// What a rule has to go by, and the pieces that rules share.
#pragma once

#include "analysis/account/peaks.hpp"
#include "analysis/counters/kernel_rates.hpp"
#include "analysis/memory/gpu_memory.hpp"
#include "analysis/replay/replay.hpp"
#include "analysis/rules/finding.hpp"
#include "analysis/rules/kernel_classes.hpp"

namespace kernmark {

enum class Framework : std::uint8_t { other, pytorch, jax };

// A rule edits the model three times: for the least, the likely and the most that its fix may gain.
class Outlook {
 public:
  explicit Outlook(std::size_t which) : which_(which) {}
  double operator()(double least, double likely, double most) const {
    return std::array{least, likely, most}.at(which_);
  }

 private:
  std::size_t which_;
};

using Nodes = std::vector<Index>;

// Of one kind of step on one device.
class Evidence {
 public:
  Evidence(const Account& its_account, const StepModel& its_model, const Peaks& its_peaks,
           const KernelRates& its_rates, bool job_has_failed);

  const Account& account;
  const StepModel& model;
  const Peaks& peaks;
  const KernelRates& rates;
  // Such a job may have run out of memory, so it is not told to use more.
  const bool has_failed;
  // Null unless the profile has PyTorch's tensors and the device's size.
  const GpuMemory* memory = nullptr;
  // Fragmentation takes some of the headroom.
  double spare_bytes() const { return 0.9 * static_cast<double>(memory->headroom().value_or(0)); }

  Framework framework = Framework::other;
  bool is_compiled = false;  // by Inductor, at least in part
  bool is_training = false;
  bool is_captured = false;  // most launches are in CUDA graphs

  // What compiling the model would fuse. The rule `fusion` finds these.
  std::vector<Nodes> chains;
  // What it would pad, each with the share of its time that would be left. `slow_matmul` finds these.
  std::vector<std::pair<Index, double>> unaligned_matmuls;

  bool is_serving() const { return !model.steps.empty() && model.steps[0].batch; }
  Batch batch_at(Index index) const { return model.steps[node(index).step].batch.value_or(Batch{}); }

  Index size() const { return static_cast<Index>(model.nodes.size()); }
  const StepModel::Node& node(Index index) const { return model.nodes[index]; }
  KernelClass class_at(Index index) const { return facts_[index].kind; }
  // These are empty where they are not known.
  std::string_view phase(Index index) const { return view_of(facts_[index].phase); }
  std::string_view op(Index index) const { return view_of(node(index).op()); }
  std::string_view kernel(Index index) const { return node(index).name->readable->view; }
  // A map names such an op as "buf3 = mm". Without one, it has the name of the graph's autograd node.
  bool is_in_compiled_graph(Index index) const { return mentions(op(index), {" = ", "CompiledFunction"}); }
  bool is_of_transformers(Index index) const {
    return view_of(node(index).source()).starts_with("transformers/");
  }
  // Whether compiling the model and its loss would take the launch in.
  bool is_of_model(Index index) const;
  // The nodes of each stream in each step, without memsets.
  const std::vector<Nodes>& sequences() const { return sequences_; }

  // A later rule leaves alone the launches that an earlier one has explained.
  enum class Claim : std::uint8_t { none, on_gpu, on_host_too };
  void claim(const Nodes& nodes, Claim what = Claim::on_gpu);
  bool is_claimed(Index index) const { return facts_[index].claim != Claim::none; }
  // A wait goes with the launch before it.
  bool is_claimed(const StepModel::Call& call) const {
    return call.node != kNoIndex && facts_[call.node].claim == Claim::on_host_too;
  }

  // `change` takes an Edit and an Outlook.
  Saving saving(auto change) const {
    std::array<double, 3> after{};
    for (std::size_t which = 0; which < after.size(); ++which) {
      Edit edit(model);
      change(edit, Outlook(which));
      after.at(which) = edit.step_ns(which == 0 ? Edit::Order::as_recorded : Edit::Order::as_evident);
    }
    return saving_of(after);
  }
  bool is_notable(const Saving& saves) const;

  // The syncs at places where at least every other step has one.
  std::vector<Index> regular_syncs() const;

  double per_step(double in_measured_steps) const { return in_measured_steps / model.measured_steps; }
  double count_per_step(const Nodes& nodes) const;
  // Their part of the step. Kernels on several streams share the time in which they overlap.
  double gpu_ns_per_step(const Nodes& nodes) const;
  // The same, with the gaps in which the GPU waited for their calls.
  double ns_per_step(const Nodes& nodes) const;
  Costs places(const Nodes& nodes) const;
  Measured measured(const Nodes& nodes) const;

 private:
  struct Facts {
    KernelClass kind;
    const Text* phase;
    Claim claim = Claim::none;
  };

  Saving saving_of(const std::array<double, 3>& after) const;

  std::vector<Facts> facts_;
  std::vector<Nodes> sequences_;
  double unedited_ns_;
};

// Of the step. A smaller saving is within the noise between two runs.
inline constexpr double kNotableShare = 0.03;

// The longest runs of a sequence in which each node `fits`, and `joins` the one before.
std::vector<Nodes> runs_in(const Evidence& evidence, auto fits, auto joins) {
  std::vector<Nodes> runs;
  for (const Nodes& sequence : evidence.sequences()) {
    Index before = kNoIndex;
    for (const Index node : sequence) {
      const bool is_in_run = fits(node);
      if (is_in_run && (before == kNoIndex || !joins(before, node))) runs.emplace_back();
      if (is_in_run) runs.back().push_back(node);
      before = is_in_run ? node : kNoIndex;
    }
  }
  return runs;
}

Nodes nodes_where(const Evidence& evidence, auto fits) {
  Nodes nodes;
  for (Index node = 0; node < evidence.size(); ++node) {
    if (fits(node)) nodes.push_back(node);
  }
  return nodes;
}

Nodes flattened(const std::vector<Nodes>& runs);
Time duration_of(const Evidence& evidence, const Nodes& nodes);
Index longest_of(const Evidence& evidence, const Nodes& nodes);
// The nodes become one kernel, which takes that long. That share of the host's time for the others goes.
void fuse(Edit& edit, const Evidence& evidence, const Nodes& nodes, double ns, double host_share);
// The same for each of the evidence's chains.
void fuse_chains(Edit& edit, const Evidence& evidence, const Outlook& outlook, double host_share);
// Whether the wait gives the host a size, as `nonzero` does, and not just a value to print or to test.
bool is_for_size(const Evidence& evidence, const StepModel::Call& wait);

}  // namespace kernmark
