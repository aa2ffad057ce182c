#include "shim/sinks/recorder_sink.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdlib>
#include <utility>

#include "core/formats/nvtx_names.hpp"
#include "core/formats/recorder_control.hpp"

namespace kernmark {
namespace {

using recording::Events;

class RecorderThread final : public ThreadSink {
 public:
  explicit RecorderThread(const Events& events) : events_(events) {}

  // Reports need the extent of two ranges only: an invocation's, and that of fetching a batch.
  void push(const Range& range) override {
    ++depth_;
    if (range.level == Level::program) {
      has_program_ = true;
      push_frame(range);
    } else if (range.level == Level::buffer) {
      begin_run(range.text);
      if (!range.text->view.starts_with(kDataLoader)) return;
      depth_of_loader_ = depth_;
      push_frame(range);
    }
  }

  void pop() override {
    if (depth_ == depth_of_loader_) {
      depth_of_loader_ = 0;
      pop_frame();
    } else if (depth_ == 1 && std::exchange(has_program_, false)) {
      pop_frame();
    }
    --depth_;
  }

  void resume_site() override {
    if (run_before_ != 0) run_ = last_runs_[buffer_] = run_before_;
  }

  void push_frame(const Range& range) override {
    events_.open_span(static_cast<std::uint32_t>(range.level), *range.text, range.payload);
  }
  void push_parent(std::uint32_t thread) override {
    static const Text name(kParentRange);
    events_.open_span(kParentCategory, name, thread);
  }
  void pop_frame() override { events_.close_span(); }
  void declare_work(const Work& work, std::uint64_t run) override { events_.declare_work(work, run); }

  void before_call(const Context& context, bool /*has_only_popped*/) override {
    if (context.origin == Origin::wait) events_.begin_wait(context);
  }
  void cancel_call() override {}

  std::uint64_t site_run() const override { return run_; }
  void forget() override {
    depth_ = depth_of_loader_ = 0;
    has_program_ = false;
  }

 private:
  void begin_run(const Text* buffer) {
    buffer_ = buffer;
    run_ = ++runs_;
    try {
      run_before_ = std::exchange(last_runs_[buffer], run_);
    } catch (const std::bad_alloc&) {
      run_before_ = 0;
    }
  }

  const Events& events_;
  std::uint32_t depth_ = 0;  // among the label's ranges
  std::uint32_t depth_of_loader_ = 0;
  bool has_program_ = false;

  const Text* buffer_ = nullptr;  // the last that was pushed
  std::uint64_t runs_ = 0;
  std::uint64_t run_ = 0;
  std::uint64_t run_before_ = 0;
  boost::unordered_flat_map<const Text*, std::uint64_t> last_runs_;
};

class RecorderSamples final : public SampleSink {
 public:
  explicit RecorderSamples(const Events& events) : events_(events) {}

  std::int64_t now() override { return events_.now(); }
  void add(std::span<const HostSample> samples) override { events_.add_samples(samples); }

 private:
  const Events& events_;
};

class RecorderSink final : public Sink {
 public:
  explicit RecorderSink(const Events& events) : events_(events) {}

  std::unique_ptr<ThreadSink> for_new_thread() override { return std::make_unique<RecorderThread>(events_); }
  std::unique_ptr<SampleSink> for_samples() override { return std::make_unique<RecorderSamples>(events_); }

  void add(const OpSite& site) override { events_.add_site(site.id, encode_op_site(site)); }
  void add(const Definition& definition, const NodeTable& table) override {
    events_.add_node_table(definition.id, definition.text, table);
  }
  void add(const ProcessNote& note) override { events_.add_process_note(encode_process_note(note)); }

  std::uint64_t begin_step(std::uint64_t number, const std::string& name) override {
    return events_.begin_step(number, name);
  }
  // The shim starts and stops the recorder itself.
  std::uint64_t begin_step_window() override { return 0; }
  void end_process_range(std::uint64_t handle) override {
    if (handle != 0) events_.end_step(handle);
  }

 private:
  const Events& events_;
};

}  // namespace

std::unique_ptr<Sink> make_recorder_sink(recording::AskShim* ask_shim) {
  const char* tool = std::getenv("NVTX_INJECTION64_PATH");
  if (!tool || !std::string_view(tool).ends_with(recording::kLibrary)) return nullptr;
  void* library = dlopen(tool, RTLD_LAZY);
  const auto* events =
      static_cast<const Events*>(library ? dlsym(library, recording::kEventsSymbol) : nullptr);
  dlerror();
  if (!events) return nullptr;
  events->attach(ask_shim);
  return std::make_unique<RecorderSink>(*events);
}

}  // namespace kernmark
