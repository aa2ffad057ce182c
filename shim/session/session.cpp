#include "shim/session/session.hpp"

#include <pthread.h>

#include "core/base/messages.hpp"
#include "core/base/paths.hpp"
#include "core/formats/launchers.hpp"
#include "core/map/kernel_name.hpp"
#include "shim/session/launch_advice.hpp"
#include "shim/session/pause.hpp"
#include "shim/sinks/nvtx_sink.hpp"

namespace kernmark {
namespace {

constinit std::mutex session_mutex;
// Held over the sink's start, which may load libraries and fork; so fork() cannot wait for it.
constinit std::mutex start_mutex;
constinit std::atomic<Session*> the_session{nullptr};

[[gnu::constructor(kSessionForkPriority)]] void prepare_for_fork() {
  pthread_atfork([] { session_mutex.lock(); }, [] { session_mutex.unlock(); },
                 [] {
                   session_mutex.unlock();
                   std::construct_at(&start_mutex);
                 });
}

// Needs the lock. Never destroyed.
std::vector<std::string>& early_messages() {
  static auto* const messages = new std::vector<std::string>;
  return *messages;
}

}  // namespace

std::unique_lock<std::mutex> lock_session() { return std::unique_lock(session_mutex); }

void say_at_first_launch(std::string message) {
  const auto lock = lock_session();
  if (Session::running()) return say(message);
  early_messages().push_back(std::move(message));
}

Session* Session::running() { return the_session.load(std::memory_order_acquire); }

Session* Session::start(recording::AskShim* answer_recorder) {
  if (Session* session = running()) return session;
  const std::lock_guard starting(start_mutex);
  if (running() || forward_only.load(std::memory_order_relaxed)) return running();
  const Options options = read_options();
  for (const std::string& advice : advice_for_this_process()) say(advice);
  const bool is_off = options.granularity && options.granularity->is_off();
  std::unique_ptr<Sink> sink = is_off ? nullptr : make_recorder_sink(answer_recorder);
  const bool has_listener = sink || (!is_off && start_nvtx(options.sends_sources));
  if (!has_listener && options.log == LogLevel::quiet) {
    forward_only.store(true, std::memory_order_relaxed);
    return nullptr;
  }
  if (!sink) sink = make_nvtx_sink([](std::uint64_t id) { return running()->is_new_id(id); });
  auto lock = lock_session();
  the_session.store(new Session(options, std::move(sink)), std::memory_order_release);
  lock.unlock();
  if (const std::optional<unsigned> rank = membership_from_environment().record.rank)
    publish_process_note(ProcessNote::kRank, *rank);
  running()->steps_.begin_first_step();
  return running();
}

Session::Session(const Options& options, std::unique_ptr<Sink> sink)
    : sink_(std::move(sink)),
      maps_(options.map_paths),
      log_level_(options.log),
      samples_host_(options.samples_host),
      steps_(options.steps, options.every) {
  for (const std::string& complaint : options.complaints) say(complaint);
  for (const std::string& message : early_messages()) say(message);
  maps_.reload(pool_);
  if (std::string stem = variable(kMemoryStemVariable); options.follows_memory && !stem.empty())
    ledger_ = new Ledger(std::move(stem), membership_from_environment().record.rank);
  granularity_ = options.granularity.value_or(
      Granularity::down_to(maps_.expects_maps() ? Level::buffer : Level::kernel));
  wants_callers = options.finds_callers && granularity_.has(Level::scope);
  needs_every_launch = !maps_.catalog()->empty() || log_level_ != LogLevel::quiet;
}

void Session::use_new_catalog() {
  if (!maps_.catalog()->empty()) needs_every_launch = true;
  invalidate_thread_caches();
}

void Session::look_for_maps(bool force) {
  const bool looks_at_all = maps_.is_time_to_look() || (force && !maps_.has_many_files());
  if (looks_at_all ? !maps_.files_changed() : !force || !maps_.may_have_new_files()) return;
  const auto lock = lock_session();
  if (looks_at_all ? maps_.reload(pool_) : maps_.add_new_files(pool_)) use_new_catalog();
}

void Session::note_own_map(std::string_view file_name) {
  const auto lock = lock_session();
  if (maps_.has_many_files() && maps_.add_own_file(file_name, pool_)) use_new_catalog();
}

std::shared_ptr<const Catalog> Session::catalog() {
  const auto lock = lock_session();
  return maps_.catalog();
}

const Kernel& Session::kernel_named(std::string_view driver_name) {
  const auto lock = lock_session();
  const Text* name = pool_.intern(driver_name);
  Kernel& kernel = kernels_[name];
  if (name && !kernel.driver_name) {
    kernel.readable_name = pool_.intern(demangle(std::string(driver_name)));
    for (const std::string& alias : name_aliases(std::string(driver_name)))
      kernel.aliases.push_back(pool_.intern(alias));
    kernel.driver_name = name;
  }
  return kernel;
}

const Text* Session::intern(std::string_view text) {
  const auto lock = lock_session();
  return pool_.intern(text);
}

const Frame* Session::child(const Frame* parent, const Text* name, FrameKind kind) {
  const auto lock = lock_session();
  return pool_.child(parent, name, kind);
}

const Scope* Session::scope_of(const Frame* outer, const Scope* inner) {
  const auto lock = lock_session();
  const Scope* path = nullptr;
  for (const Frame* frame : frames_in(outer)) {
    if (level_of(frame->kind) == Level::scope) path = pool_.child(path, frame->name, frame->kind);
  }
  return pool_.join(path, inner);
}

bool Session::is_new_id(std::uint64_t id) {
  const auto lock = lock_session();
  return published_ids_.insert(id).second;
}

void Session::publish(const OpSite& site) {
  if (is_new_id(site.id)) sink_->add(site);
}

const HintTarget* Session::find_program(std::string_view name, const char* phase, const char* map_file) {
  if (!map_file) look_for_maps(true);
  const auto lock = lock_session();
  const auto maps = map_file ? std::vector{maps_.load_apart(map_file, pool_)} : maps_.maps();
  for (const auto& map : maps) {
    for (std::size_t index = 0; map && index < map->routes.size(); ++index) {
      const Route* route = map->routes[index].get();
      const Program& program = route->program();
      if (program.name->view != name || (phase && view_of(program.phase) != phase)) continue;
      needs_every_launch = true;
      return &hint_targets_
                  .try_emplace(route, HintTarget{map, route, &invocations_[{program.name, program.phase}]})
                  .first->second;
    }
  }
  if (programs_missed_.emplace(name).second)
    say("a hint names the program \"" + std::string(name) + "\", which no map has");
  return nullptr;
}

InvocationCounter& Session::invocation_counter(const Text* program, const Text* phase) {
  const auto lock = lock_session();
  return invocations_[{program, phase}];
}

void Session::print_summary() {
  if (log_level_ == LogLevel::quiet) return;
  const auto lock = lock_session();
  std::vector<const Kernel*> kernels;
  kernels.reserve(kernels_.size());
  for (const auto& [name, kernel] : kernels_) kernels.push_back(&kernel);
  for (const std::string& line : statistics_.summary(kernels)) say(line);
}

void Session::reset_in_child() {
  steps_.reset_in_child();
  if (ledger_) ledger_ = ledger_->for_child();
  statistics_.reset();
  for (const auto& [name, kernel] : kernels_) kernel.unknown_launches = 0;
}

}  // namespace kernmark
