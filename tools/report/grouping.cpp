#include "report/grouping.hpp"

#include <algorithm>

namespace kernmark {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Puts a "*" for each run of digits that `counts(text before it)` takes for a count.
template <class Counts>
std::string with_stars(std::string_view text, Counts counts) {
  std::string result;
  while (!text.empty()) {
    const std::size_t start = std::min(text.find_first_of(kDigits), text.size());
    const std::size_t end = std::min(text.find_first_not_of(kDigits, start), text.size());
    result += text.substr(0, start);
    if (start < end) result += counts(result) ? "*" : text.substr(start, end - start);
    text.remove_prefix(end);
  }
  return result;
}

// "layers.7" and "block3" are one of many; "conv1" and "ln_2" are names.
bool numbers_a_layer(std::string_view before) {
  if (before.empty() || std::string_view(".[ #=").find(before.back()) != std::string_view::npos) return true;
  if (before.ends_with('_')) before.remove_suffix(1);
  if (before.ends_with('s')) before.remove_suffix(1);
  return before.ends_with("ayer") || before.ends_with("lock") || before.ends_with("step");
}

}  // namespace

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
  if (has(Part::range)) group.context.own_ranges = folded(context.own_ranges);
  if (has(Part::program)) label.program = context.label.program;
  if (has(Part::phase)) label.phase = context.label.phase;
  if (has(Part::scope)) label.scope = folded(context.label.scope);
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
    for (const Text* name : names_in(part == Part::range ? context.own_ranges : context.label.scope))
      frames.push_back({part, name});
  }
  return frames;
}

const Scope* Grouping::folded(const Scope* scope) {
  if (!options_.folds) return scope;
  if (const auto known = folded_scopes_.find(scope); known != folded_scopes_.end()) return known->second;
  const Scope* parent = folded(scope->parent);
  return folded_scopes_[scope] =
             pool_.child(parent, pool_.intern(with_stars(scope->name->view, numbers_a_layer)));
}

// Each layer has buffers of its own, so their numbers go; the ops stay as they are.
const Text* Grouping::folded_buffer(const Text* buffer) {
  if (!options_.folds || !buffer) return buffer;
  const std::string_view names = buffer->view.substr(0, buffer->view.find(" = "));
  return pool_.intern(with_stars(names, [](std::string_view) { return true; }) +
                      std::string(buffer->view.substr(names.size())));
}

}  // namespace kernmark
