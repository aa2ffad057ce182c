#include "shim/sources/framework_labels.hpp"

#include "core/base/hash.hpp"
#include "core/formats/nvtx_names.hpp"
#include "core/formats/phases.hpp"

namespace kernmark {
namespace {

// Compiled code knows only whether it makes gradients. It cannot know that it is being run a second time for
// a checkpoint, or by an optimizer, or as a frozen layer in a training step.
const Text* phase_of(const Running& running, const Label& compiled, bool keeps_name) {
  const Text* phase = running.label.phase;
  if (!phase || !compiled.phase) return phase ? phase : compiled.phase;
  const bool says_more = phase != running.counted_phase;
  return says_more || (!keeps_name && compiled.phase->view == phases::kInference) ? phase : compiled.phase;
}

}  // namespace

Running FrameworkLabels::ask_even_if_paused(const Occasion& occasion) {
  const Framework* framework = attached_framework.load(std::memory_order_acquire);
  return framework ? framework->describe(occasion) : Running{};
}

const ParentThread* FrameworkLabels::unreported_parent() {
  const Framework* framework = attached_framework.load(std::memory_order_acquire);
  return framework ? framework->unreported_parent() : nullptr;
}

void FrameworkLabels::note_transfer(Running& running, bool is_from_host) {
  if (running.label.phase || !running.counted_phase || running.op_run == 0) return;
  // The runtime's hook knows the direction, and the driver's comes after it for the same copy.
  if (is_from_host) input_op_ = running.op_run;
  if (!input_) input_ = session_.intern(phases::kInput);
  if (input_op_ == running.op_run) running.label.phase = input_;
}

bool FrameworkLabels::keeps_name(const Running& running, const Text* program) {
  const Text* model = running.label.program;
  if (!model || !program) return !model;
  // Dynamo's later frames are "Model #1", and other methods "Model.encode".
  return !running.label.scope && program->view.substr(0, program->view.find_first_of(" .")) == model->view;
}

Label FrameworkLabels::place(const Running& running, const Label& compiled) {
  if (compiled.empty()) return running.label;
  const bool is_named = keeps_name(running, compiled.program);
  return {is_named ? compiled.program : running.label.program, phase_of(running, compiled, is_named),
          join(running.label.scope, compiled.scope), compiled.buffer};
}

const Scope* FrameworkLabels::join(const Scope* outer, const Scope* inner) {
  if (!outer || !inner) return outer ? outer : inner;
  const Scope*& joined = joined_[{outer, inner}];
  if (!joined) joined = session_.scope_of(outer, inner);
  return joined;
}

std::uint64_t FrameworkLabels::invocation(const Running& running) {
  if (!running.label.program) return 0;
  Invocations& known = invocations_[{running.label.program, running.counted_phase}];
  if (known.latest != 0 && (running.call == known.call || running.call == 0)) return known.latest;
  if (!known.counter)
    known.counter = &session_.invocation_counter(running.label.program, running.counted_phase);
  known = {known.counter, running.call, known.counter->fetch_add(1, std::memory_order_relaxed) + 1};
  return known.latest;
}

std::uint64_t FrameworkLabels::invocation(const Running& running, const HintTarget& compiled) {
  const Text* name = compiled.route->program().name;
  if (!keeps_name(running, name)) return invocation(running);
  const auto count = [&] { return compiled.invocations->fetch_add(1, std::memory_order_relaxed) + 1; };
  if (name != running.label.program) return count();
  Invocations& known = invocations_[{name, running.counted_phase}];
  const bool has_begun = known.latest != 0 && known.call == running.call && !known.has_compiled_part;
  known = {known.counter, running.call, has_begun ? known.latest : count(), true};
  return known.latest;
}

SiteId FrameworkLabels::site_of_wait(Running running) {
  if (running.op_run != 0) return 0;
  if (!wait_) wait_ = session_.intern(kSynchronise);
  running.label.buffer = wait_;
  return site_of(running);
}

SiteId FrameworkLabels::site_of(const Running& running) {
  if (!running.label.buffer || !running.source) return 0;
  SiteId& id = sites_[{running.label.buffer, running.source}];
  if (id != 0) return id;
  const std::string& attributes = running.source->attributes;
  id = id_from_hash(std::hash<std::string>{}(std::string(running.label.buffer->view) + attributes));
  session_.publish({id, running.source->shown->view, attributes});
  return id;
}

}  // namespace kernmark
