#include "analysis/steps/symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "analysis/attribution/folding.hpp"
#include "core/base/wording.hpp"
#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

bool mentions_in_any_case(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lower = normalised_word(name);
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

// Libraries choose tile sizes and templates' arguments by the size of the problem. A single digit is more
// often a stage or a colour, as in "sweep<1>".
std::string without_sizes(std::string_view kernel) {
  const auto is_digit = [&](std::size_t at) {
    return at < kernel.size() && std::isdigit(static_cast<unsigned char>(kernel[at])) != 0;
  };
  const std::size_t arguments = std::min(kernel.find('<'), kernel.size());
  std::string name(kernel.substr(0, arguments));
  for (std::size_t at = arguments; at < kernel.size(); ++at) {
    if (!is_digit(at) || (!is_digit(at - 1) && !is_digit(at + 1))) name += kernel[at];
  }
  return name;
}

bool is_library_matmul(std::string_view kernel) {
  return mentions_in_any_case(kernel, {"gemm", "gemv", "nvjet", "splitkreduce"}) &&
         kernel.find_first_of("0123456789<") != std::string_view::npos;
}

Traits traits_of_phase(std::string_view phase) {
  if (phase == phases::kForward) return trait::forward;
  if (phase == phases::kBackward || phase == phases::kRecompute) return trait::backward;
  if (phase == phases::kOptimizer) return trait::optimizer;
  return phase == phases::kInference ? Traits{trait::inference} : 0;
}

// JAX has no optimizer phase, and a trace without labels has no phases at all, so names have to say it.
Traits traits_of_function(std::string_view name) {
  if (mentions_in_any_case(name, {"eval", "valid"})) return trait::scores;
  return mentions_in_any_case(name, {"update", "optim", "apply_grad", "train_step"})
             ? Traits{trait::optimizer}
             : 0;
}

Traits traits_of_op(std::string_view name) {
  return (mentions_in_any_case(name, {"loss", "cross_entropy"}) ? Traits{trait::scores} : 0) |
         (mentions_in_any_case(name, {"argmax", "multinomial"}) ? Traits{trait::samples} : 0);
}

Traits traits_of_unlabelled_kernel(std::string_view name) {
  return mentions_in_any_case(name, {"adam", "sgd", "multi_tensor_apply", "optimizer"})
             ? Traits{trait::optimizer}
             : 0;
}

// A launch's label, without what changes from one step to the next.
struct FoldedLabel {
  std::string path;    // with the numbers of layers and buffers
  std::string module;  // without those, and without the op
  const Text* program = nullptr;
  std::string_view phase;
  std::string_view op;

  explicit FoldedLabel(const Frame* innermost) {
    for (const Frame* frame : frames_in(innermost)) {
      const std::string_view name = frame->name->view;
      if (frame->kind == FrameKind::program) program = frame->name;
      if (frame->kind == FrameKind::phase) phase = name;
      if (frame->kind == FrameKind::op) op = name;
      const std::string folded = frame->kind == FrameKind::program ? fold_program(name)
                                 : is_applications(frame->kind)    ? fold_range(name)
                                                                   : std::string(name);
      append_item(path, " > ", folded);
      // The warm-up is often in ranges of its own.
      if (frame->kind != FrameKind::op && frame->kind != FrameKind::app_range)
        append_item(module, " > ", frame->kind == FrameKind::module ? fold_scope(name) : folded);
    }
  }
};

}  // namespace

std::uint32_t Symbols::intern(const std::string& identity, Region region,
                              const std::string& region_identity) {
  region.hash = std::hash<std::string>{}(region_identity);
  const auto [its_region, is_new_region] = regions_by_hash_.try_emplace(region.hash, regions.size());
  const Traits traits = region.traits;
  if (is_new_region) regions.push_back(std::move(region));
  regions[its_region->second].traits |= traits;
  const auto [symbol, is_new] =
      symbols_by_hash_.try_emplace(std::hash<std::string>{}(identity), symbols.size());
  if (is_new) symbols.push_back({.region = its_region->second});
  return symbol->second;
}

const Symbols::OfLaunch& Symbols::of(const Launch& launch) {
  const std::tuple key{launch.frame, launch.source(), launch.name};
  const auto known = launches_.find(key);
  return known != launches_.end() ? known->second : launches_[key] = describe(launch);
}

Symbols::OfLaunch Symbols::describe(const Launch& launch) {
  const FoldedLabel label(launch.frame);
  const std::string_view kernel = launch.name->readable->view;
  const std::string program = label.program ? fold_program(label.program->view) : "";
  Traits traits = traits_of_phase(label.phase) | traits_of_function(program) | traits_of_op(label.op);
  if (!launch.name->moves_data()) traits |= trait::kernel;
  if (launch.name->kind == OperationKind::whole_graph) traits |= trait::graph;
  if (label.program) traits |= trait::in_program;
  if (label.phase.empty() && !label.program) traits |= traits_of_unlabelled_kernel(kernel);
  if (launch.name->leaves_device()) traits |= trait::talks_to_host;

  // An op keeps its label when its sizes, and so its kernels, change.
  const bool is_op = !label.op.empty();
  const std::string source(view_of(launch.source()));
  std::string place = label.module;
  const bool is_whole =
      label.program || label.phase == phases::kOptimizer || label.phase == phases::kCommunication;
  if (!is_whole && !is_op && is_library_matmul(kernel)) traits |= trait::matmul;
  if (!is_whole) append_item(place, " > ", is_op ? fold_buffer(label.op) : without_sizes(kernel));
  const ProgramShares programs = label.program ? ProgramShares{{label.program, 1}} : ProgramShares{};
  const std::string in_path = is_op ? source : without_sizes(kernel);
  const std::uint32_t symbol = intern(label.path + "\n" + in_path, {0, place, programs, traits},
                                      is_op && !is_whole ? place + "\n" + source : place);
  if (!symbols[symbol].frame) symbols[symbol].frame = launch.frame;

  const std::string call = fmt::format("call of {} {}", program, label.phase);
  const Traits of_call = trait::model_call | traits_of_phase(label.phase) | traits_of_function(program);
  return {symbol,
          label.program ? intern(call, {0, program, programs, of_call}, call) : symbol,
          traits,
          label.program && label.program->view != kUnnamedGraph ? std::hash<std::string>{}(call) : 0,
          label.program,
          label.phase == phases::kAutotune,
          std::hash<std::string_view>{}(kernel)};
}

void Symbols::add_node(Replay& replay, const Launch& launch) {
  const OfLaunch& node = of(launch);
  ++replay.launches;
  replay.gpu_ns += launch.duration();
  replay.traits |= node.traits & ~Traits{trait::matmul};
  // XLA takes turns between two graphs for one step, and only one of them may have labels on its memsets.
  if (!has_any(node.traits, trait::kernel) && replay.longest_ns >= 0) return;
  if (launch.duration() > replay.longest_ns || !has_any(region_of(replay.longest).traits, trait::kernel)) {
    replay.longest_ns = launch.duration();
    replay.longest = node.symbol;
  }
  if (!has_any(node.traits, trait::kernel)) return;
  if (node.program_and_phase == 0) {
    replay.sum_of_unlabelled += node.kernel;
  } else {
    replay.traits |= trait::model_call;
    ProgramShares& programs = replay.ns_by_program;
    const auto known = std::ranges::find(programs, node.program, &ProgramShares::value_type::first);
    (known == programs.end() ? programs.emplace_back(node.program, 0) : *known).second +=
        static_cast<double>(launch.duration());
    replay.least_label = std::min(replay.least_label, node.program_and_phase);
    replay.greatest_label = std::max(replay.greatest_label, node.program_and_phase);
  }
}

std::uint32_t Symbols::of(const Replay& replay) {
  const std::string identity = has_any(replay.traits, trait::model_call)
                                   ? fmt::format("graph {} {}", replay.least_label, replay.greatest_label)
                                   : fmt::format("graph {}", replay.sum_of_unlabelled);
  ProgramShares programs = replay.ns_by_program;
  for (auto& [program, share] : programs) share /= std::max(static_cast<double>(replay.gpu_ns), 1.0);
  const Region& longest = region_of(replay.longest);
  const Frame* frame = symbols[replay.longest].frame;
  const std::uint32_t symbol =
      intern(identity, {0, "a graph of " + longest.name, programs, replay.traits}, identity);
  symbols[symbol].frame = frame;
  return symbol;
}

std::uint32_t Symbols::of_range(const Text* folded_name) {
  if (const auto known = ranges_.find(folded_name); known != ranges_.end()) return known->second;
  const std::string name(folded_name->view);
  // "Optimizer.step#Adam.step" is PyTorch's name for a part of one.
  const bool is_step = names_steps(name) && !mentions_in_any_case(name, {"optim", "sched", "scaler"});
  const Traits traits = trait::range | (is_step                                 ? Traits{trait::step_name}
                                        : mentions_in_any_case(name, {"epoch"}) ? Traits{trait::epoch_name}
                                                                                : 0);
  const std::uint32_t symbol = intern("range " + name, {0, name, {}, traits}, "range " + name);
  symbols[symbol].range = folded_name;
  return ranges_[folded_name] = symbol;
}

std::uint32_t Symbols::of_mark(StepEnder ender) {
  const Traits traits = trait::mark | (ender == StepEnder::optimizers ? Traits{trait::iteration_mark} : 0);
  return intern("mark", {0, "", {}, traits}, "mark");
}

}  // namespace kernmark
