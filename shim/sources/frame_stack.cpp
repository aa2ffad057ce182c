#include "shim/sources/frame_stack.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace kernmark {
namespace {

constinit std::atomic<std::uint64_t> runs_begun{0};

// What a range's attribute can hold; NaN and negative amounts declare nothing.
double usable(double amount) { return amount > 0 ? std::min(amount, 9e18) : 0; }

std::uint32_t scopes_in(const Frame* path) {
  std::uint32_t count = 0;
  for (; path; path = path->parent) count += level_of(path->kind) == Level::scope ? 1 : 0;
  return count;
}

}  // namespace

void FrameStack::set_path(const Frame* path) {
  path_ = path;
  if (as_parent_) as_parent_->path.store(path, std::memory_order_release);
}

const ParentThread* FrameStack::as_parent() {
  if (!as_parent_) as_parent_ = new ParentThread{static_cast<std::uint32_t>(syscall(SYS_gettid)), path_};
  return as_parent_;
}

void FrameStack::work_for(const ParentThread* parent) {
  const Frame* path = parent ? parent->path.load(std::memory_order_acquire) : nullptr;
  if (!entries_.empty() || (parent == works_for_ && path == parents_path_)) return;
  close_ranges_outside(nullptr);
  ranges_.close_all();
  if (std::exchange(works_for_, parent)) sink_.pop_frame();
  if (parent) sink_.push_parent(parent->thread);
  set_path(parents_path_ = path);
}

void FrameStack::extend(const Text* name, FrameKind kind) {
  const Frame*& child = children_[{path_, name, kind}];
  if (!child) child = session_.child(path_, name, kind);
  set_path(entries_.emplace_back(Entry{child}).path);
}

void FrameStack::enter(const Frame* frame) {
  if (frame) return extend(frame->name, frame->kind);
  entries_.push_back({path_});
}

void FrameStack::push_scope(std::string_view name, const Work& work, std::uint64_t run) {
  if (!levels_.has(Level::scope)) return enter(nullptr);
  auto text = texts_.find(name);
  if (text == texts_.end()) {
    const Text* interned = session_.intern(name);
    text = texts_.emplace(interned->view, interned).first;
  }
  const bool were_others_shown = is_shown();
  extend(text->second, FrameKind::user);
  Entry& entry = entries_.back();
  entry.work = {usable(work.flops), usable(work.bytes)};
  if (!entry.work.empty())
    entry.run = run != 0 ? run | kNumberedByCaller : runs_begun.fetch_add(1, std::memory_order_relaxed);
  // A scope's range opens at once, unless that would open those of frames with no launch yet.
  if (were_others_shown) show();
}

void FrameStack::restore(const Frame* path) {
  entries_.push_back({.path = path, .is_restored = true});
  set_path(path);
  close_ranges_outside(path_);
}

bool FrameStack::leave() {
  if (entries_.empty()) return false;
  entries_.pop_back();
  set_path(entries_.empty() ? parents_path_ : entries_.back().path);
  return close_ranges_outside(path_);
}

void FrameStack::leave_all() {
  entries_.clear();
  work_for(nullptr);
  set_path(nullptr);
  close_ranges_outside(nullptr);
}

void FrameStack::forget() {
  entries_.clear();
  path_ = shown_ = parents_path_ = nullptr;
  works_for_ = as_parent_ = nullptr;
  programs_shown_ = phases_shown_ = ops_shown_ = 0;
  levels_for_maps_ = levels_;
}

bool FrameStack::close_ranges_outside(const Frame* path) {
  bool has_closed = false;
  for (const Frame* kept = common_prefix(shown_, path); shown_ != kept; shown_ = shown_->parent) {
    if (!levels_.has(level_of(shown_->kind))) continue;
    ranges_.pop_outer();
    note_shown_level(level_of(shown_->kind), -1);
    has_closed = true;
  }
  return has_closed;
}

// What is shown is always an outer part of the path, since each change of the path closes the rest.
void FrameStack::show() {
  to_open_.clear();
  for (const Frame* frame = path_; frame != shown_; frame = frame->parent) to_open_.push_back(frame);
  for (; !to_open_.empty(); to_open_.pop_back()) {
    shown_ = to_open_.back();
    if (levels_.has(level_of(shown_->kind))) open_range(*shown_);
  }
}

void FrameStack::open_range(const Frame& frame) {
  const Level level = level_of(frame.kind);
  Entry* entry = entry_of(&frame);
  note_shown_level(level, 1);
  Range range{level, frame.name, phases_shown_ > 0 ? innermost_name(&frame, FrameKind::phase) : nullptr};
  if (level == Level::program) range.payload = invocation_of(frame, entry);
  if (level == Level::scope) range.payload = static_cast<std::uint64_t>(frame.kind);
  ranges_.push_outer(range);

  if (!entry || std::exchange(entry->was_shown, true) || entry->work.empty()) return;
  sink_.declare_work({std::trunc(entry->work.flops), std::trunc(entry->work.bytes)},
                     (entry->run & kNumberedByCaller) != 0 ? entry->run & ~kNumberedByCaller : 0);
}

// Null for a frame that came with a restored path.
FrameStack::Entry* FrameStack::entry_of(const Frame* frame) {
  Entry* found = nullptr;
  for (auto entry = entries_.rbegin(); entry != entries_.rend() && depth_of(entry->path) >= frame->depth;
       ++entry) {
    if (entry->is_restored) return nullptr;
    if (entry->path == frame) found = &*entry;
  }
  return found;
}

// A restored program goes on with its latest invocation.
std::uint64_t FrameStack::invocation_of(const Frame& program, Entry* entry) {
  InvocationCounter*& counter = counters_[program.name];
  if (!counter) counter = &session_.invocation_counter(program.name, nullptr);
  if (!entry) return std::max<std::uint64_t>(1, counter->load(std::memory_order_relaxed));
  if (entry->run == 0) entry->run = counter->fetch_add(1, std::memory_order_relaxed) + 1;
  return entry->run;
}

void FrameStack::note_shown_level(Level level, int change) {
  if (level == Level::program) programs_shown_ += change;
  if (level == Level::phase) phases_shown_ += change;
  if (level == Level::buffer) ops_shown_ += change;
  levels_for_maps_ = programs_shown_ > 0 ? levels_.without(Level::program) : levels_;
  if (phases_shown_ > 0) levels_for_maps_ = levels_for_maps_.without(Level::phase);
}

void FrameStack::apply_to(NodeLabel& node) const {
  if (!path_) return;
  Label& label = node.context.label;
  if (const Text* program = innermost_name(path_, FrameKind::program)) label.program = program;
  if (const Text* phase = innermost_name(path_, FrameKind::phase)) label.phase = phase;
  if (!label.buffer) label.buffer = innermost_name(path_, FrameKind::op);
  label.scope = session_.scope_of(path_, label.scope);
  for (const Entry& entry : entries_) {
    if (entry.is_restored) node.declared_scopes.clear();
    if (!entry.work.empty()) node.declared_scopes.push_back({entry.run, scopes_in(entry.path), entry.work});
  }
}

}  // namespace kernmark
