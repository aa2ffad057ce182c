#include "shim/session/user_scopes.hpp"

#include <algorithm>

namespace kernmark {
namespace {

constinit std::atomic<std::uint64_t> runs_begun{0};

// What a mark's payload can hold; NaN and negative amounts declare nothing.
double usable(double amount) { return amount > 0 ? std::min(amount, 9e18) : 0; }

}  // namespace

void UserScopes::push(std::string_view name, const Work& declared, std::uint64_t run) {
  if (!session_.granularity().has(Level::scope)) return;
  if (name.empty()) name = "(unnamed)";
  auto text = texts_.find(name);
  if (text == texts_.end()) {
    const Text* interned = session_.intern(name);
    text = texts_.emplace(interned->view, interned).first;
  }
  names_.push_back(text->second);
  ranges_.push_outer(text->second);

  const Work work{usable(declared.flops), usable(declared.bytes)};
  if (work.empty()) return;
  if (work.flops > 0) emit_mark(Mark::flops, static_cast<std::uint64_t>(work.flops));
  if (work.bytes > 0) emit_mark(Mark::bytes, static_cast<std::uint64_t>(work.bytes));
  if (run != 0) emit_mark(Mark::run, run);
  declared_.push_back(
      {run != 0 ? run | kNumberedByCaller : runs_begun.fetch_add(1, std::memory_order_relaxed),
       static_cast<std::uint32_t>(names_.size()), work});
}

void UserScopes::pop() {
  if (names_.empty()) return;
  if (!declared_.empty() && declared_.back().depth == names_.size()) declared_.pop_back();
  names_.pop_back();
  ranges_.pop_outer();
}

void UserScopes::pop_all() {
  while (!names_.empty()) pop();
}

void UserScopes::forget() {
  names_.clear();
  declared_.clear();
}

void UserScopes::apply_to(NodeLabel& node) const {
  if (names_.empty()) return;
  node.label.scope = session_.scope_of(names_, node.label.scope);
  node.declared_scopes = declared_;
}

}  // namespace kernmark
