#include "session/thread_state.hpp"

#include "session/log.hpp"

namespace kernmark {

bool ThreadState::begin_kernel(const void* handle, const NameQuery& query) {
  // A new map matters only to a launch that could start one of its programs.
  if (!matcher_.in_program()) session_.look_for_maps(false);
  if (epoch_ != cache_epoch.load(std::memory_order_acquire)) refresh_caches();
  const KnownKernel* known = by_handle_.find(handle);
  if (!known) known = identify(handle, query);
  if (!known) return false;

  kernel_ = known->kernel;
  match_ = matcher_.launch(known->facts);
  if (match_.certainty == Certainty::unknown && matcher_.in_program()) session_.look_for_maps(false);
  if (session_.log_level() == LogLevel::debug) say(explain(*kernel_, known->facts, match_));
  const std::uint64_t invocation = invocations_.number_of(
      match_, [this](const Text* name, const Text* phase) -> auto& {
        return session_.invocation_counter(name, phase);
      });

  const Granularity levels = session_.granularity();
  ranges_.open(levels.filter(match_.label), match_.step, match_.label.phase, invocation);
  if (levels.has(Level::kernel) && kernel_->readable_name) {
    ranges_.open_kernel(kernel_->readable_name, match_.label.phase);
  }
  return true;
}

void ThreadState::begin_graph(const void* /*executable*/) {
  if (!graph_launches_) {
    graph_name_ = session_.intern("CUDA graph");
    graph_launches_ = &session_.invocation_counter(graph_name_, nullptr);
  }
  kernel_ = nullptr;
  match_ = {};
  ranges_.open(session_.granularity().filter({graph_name_}), Step::new_invocation, nullptr,
               ++*graph_launches_);
}

void ThreadState::end_launch(bool succeeded) {
  ranges_.close_down_to(is_exiting_ ? Label{} : match_.kept);
  if (!succeeded || session_.log_level() == LogLevel::quiet) return;
  if (kernel_) {
    session_.statistics().count_kernel(*kernel_, match_.certainty);
  } else {
    session_.statistics().count_graph();
  }
}

void ThreadState::begin_exit() {
  is_exiting_ = true;
  ranges_.close_all();
}

void ThreadState::reset_in_child() {
  ranges_.forget();
  matcher_ = {};
}

void ThreadState::refresh_caches() {
  const std::uint64_t epoch = cache_epoch.load(std::memory_order_acquire);
  by_handle_.clear();
  if (auto catalog = session_.catalog(); catalog != catalog_) {
    matcher_.switch_to(*catalog);
    known_.clear();
    catalog_ = std::move(catalog);
  }
  epoch_ = epoch;
}

const ThreadState::KnownKernel* ThreadState::identify(const void* handle, const NameQuery& query) {
  const std::optional<std::string> name = handle ? query.ask(handle, query.context) : std::nullopt;
  if (!name) return nullptr;
  // A compiler writes a map just before its kernels first run.
  session_.look_for_maps(true);
  if (epoch_ != cache_epoch.load(std::memory_order_acquire)) refresh_caches();

  const Kernel* kernel = &session_.kernel_named(*name);
  auto found = known_.find(kernel);
  if (found == known_.end())
    found = known_.emplace(kernel, KnownKernel{kernel, catalog_->look_up(*name)}).first;
  by_handle_.insert(handle, &found->second);
  return &found->second;
}

}  // namespace kernmark
