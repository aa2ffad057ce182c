#include "analysis/views/grouping.hpp"

#include <algorithm>

#include "analysis/views/folding.hpp"

namespace kernmark {

std::vector<const Text*> names_in(const Scope* scope) {
  std::vector<const Text*> names(depth_of(scope));
  for (; scope; scope = scope->parent) names[scope->depth - 1] = scope->name;
  return names;
}

Grouping::Grouping(Options options, TextPool& pool) : options_(std::move(options)), pool_(pool) {
  if (options_.parts.empty()) {
    options_.parts = {Part::range, Part::program, Part::phase, Part::scope, Part::buffer, Part::kernel};
  } else {
    options_.always_shows_kernels = true;
  }
}

bool Grouping::has(Part part) const {
  return std::find(options_.parts.begin(), options_.parts.end(), part) != options_.parts.end();
}

Group Grouping::group_of(const Context& context, const Text* kernel) {
  Group group;
  Label& label = group.context.label;
  if (has(Part::range)) group.context.application_ranges = folded(context.application_ranges, Part::range);
  if (has(Part::program)) label.program = context.label.program;
  if (has(Part::phase)) label.phase = context.label.phase;
  if (has(Part::scope)) label.scope = folded(context.label.scope, Part::scope);
  if (has(Part::buffer)) label.buffer = folded_buffer(context.label.buffer);
  if (has(Part::source)) group.context.source = context.source;
  if (has(Part::kernel) && (options_.always_shows_kernels || !label.buffer)) group.kernel = kernel;
  return group;
}

std::vector<Frame> Grouping::frames_of(const Group& group) const {
  const Context& context = group.context;
  const std::array<const Text*, kPartNames.size()> texts{
      nullptr,        context.label.program, context.label.phase, nullptr, context.label.buffer,
      context.source, group.kernel};
  std::vector<Frame> frames;
  for (const Part part : options_.parts) {
    if (const Text* text = texts[static_cast<std::size_t>(part)]) frames.push_back({part, text});
    if (part != Part::range && part != Part::scope) continue;
    for (const Text* name : names_in(part == Part::range ? context.application_ranges : context.label.scope))
      frames.push_back({part, name});
  }
  return frames;
}

const Scope* Grouping::folded(const Scope* scope, Part part) {
  if (!options_.folds || !scope) return scope;
  if (const auto known = folded_scopes_.find({scope, part}); known != folded_scopes_.end())
    return known->second;
  const Scope* parent = folded(scope->parent, part);
  const std::string name =
      part == Part::range ? fold_range(scope->name->view) : fold_scope(scope->name->view);
  return folded_scopes_[{scope, part}] = pool_.child(parent, pool_.intern(name));
}

const Text* Grouping::folded_buffer(const Text* buffer) {
  return options_.folds && buffer ? pool_.intern(fold_buffer(buffer->view)) : buffer;
}

}  // namespace kernmark
