#include "analysis/attribution/stack_labels.hpp"

#include <utility>

#include "analysis/system/progress.hpp"
#include "core/base/printable.hpp"
#include "core/formats/source_line.hpp"
#include "core/symbols/call_path.hpp"

namespace kernmark {

void StackLabels::resolve(Stack& stack) {
  const std::optional<CallStack> recorded = decode_call_stack(std::exchange(stack.text, nullptr)->view);
  if (!recorded) return warn("a call stack in the trace is damaged, so its launches have no callers");
  const CallPath path = call_path(symbols_.expand(*recorded));
  const auto intern = [&](const std::string& text) { return pool_.intern(valid_utf8(text)); };
  for (const std::string& name : path.callers) {
    if (!name.empty()) stack.callers = pool_.child(stack.callers, intern(name), FrameKind::function);
  }
  stack.library_call = intern(path.library_call);
  if (!path.file.empty() && path.line != 0)
    stack.site = {intern(shown_source(path.file, path.line)),
                  intern(source_attributes(path.file, path.line))};
}

void StackLabels::apply(SiteId id, Context& context) {
  Label& label = context.label;
  const auto found = label.program || label.phase || label.scope ? stacks_.end() : stacks_.find(id);
  if (found == stacks_.end()) return;
  Stack& stack = found->second;
  if (stack.text) resolve(stack);
  label.scope = stack.callers;
  if (label.buffer) return;
  // CUB and NCCL open NVTX ranges of their own, which would stand outside `main`. Such a range still tells
  // the call where that was inlined, and there is no debug information.
  for (const Frame*& range = context.application_ranges; range && is_library_function(range->name->c_str());)
    label.buffer = std::exchange(range, range->parent)->name;
  if (stack.library_call) label.buffer = stack.library_call;
  context.site = id;
}

const OpSiteTexts* StackLabels::site(SiteId id) const {
  const auto found = stacks_.find(id);
  return found == stacks_.end() ? nullptr : &found->second.site;
}

}  // namespace kernmark
