#include "session/thread_state.hpp"

#include "session/log.hpp"

namespace kernmark {
namespace {

NodeLabel kernel_node(const Kernel& kernel, const Label& label, const Site* site, bool continues_site) {
  if (!kernel.driver_name) return {.kind = NodeKind::unknown};
  return {NodeKind::kernel,           kernel.driver_name, label, site ? site->source : nullptr,
          site ? site->work : Work{}, continues_site};
}

}  // namespace

bool ThreadState::begin_kernel(const void* handle, const NameQuery& query) {
  // A new map matters only to a launch that could start one of its programs.
  if (!matcher_.in_program()) session_.look_for_maps(false);
  const KnownKernel* known = kernel_behind(handle, query);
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
  const bool only_closed =
      ranges_.open(levels.filter(match_.label), match_.step, match_.label.phase, invocation);
  if (levels.has(Level::kernel) && kernel_->readable_name) {
    ranges_.open_kernel(kernel_->readable_name, match_.label.phase);
  } else if (only_closed) {
    emit_mark(Mark::launch, 0);
  }
  return true;
}

void ThreadState::begin_graph(const void* executable) {
  const ReplayFacts& facts = replays_.facts_of(executable, session_);
  kernel_ = nullptr;
  match_ = {};
  const std::uint64_t replay = facts.replays->fetch_add(1, std::memory_order_relaxed) + 1;
  ranges_.open(session_.granularity().filter(facts.label), Step::new_invocation, facts.label.phase, replay);
  emit_mark(Mark::graph, facts.table_id);
}

void ThreadState::end_launch(Outcome outcome) {
  ranges_.close_down_to(is_exiting_ ? Label{} : match_.kept);
  if (outcome == Outcome::failed || session_.log_level() == LogLevel::quiet) return;
  if (kernel_) {
    session_.statistics().count_kernel(*kernel_, match_.certainty, outcome);
  } else {
    session_.statistics().count_graph();
  }
}

NodeLabel ThreadState::node_label() const {
  return kernel_node(*kernel_, match_.label, match_.site, match_.step == Step::same_site);
}

NodeLabel ThreadState::transfer_label() const { return {.kind = NodeKind::transfer, .label = match_.kept}; }

NodeLabel ThreadState::label_out_of_order(const void* handle, const NameQuery& query) {
  const KnownKernel* known = kernel_behind(handle, query);
  if (!known) return {.kind = NodeKind::unknown};
  const SiteConsensus& anywhere = known->facts.anywhere;
  return kernel_node(*known->kernel, anywhere.label, anywhere.site, false);
}

inline const ThreadState::KnownKernel* ThreadState::kernel_behind(const void* handle,
                                                                  const NameQuery& query) {
  if (epoch_ != cache_epoch.load(std::memory_order_acquire)) refresh_caches();
  const KnownKernel* known = by_handle_.find(handle);
  return known ? known : identify(handle, query);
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
