#pragma once

#include "analysis/readers/kineto_modules.hpp"
#include "analysis/readers/kineto_spans.hpp"

namespace kernmark::kineto {

// Replays each thread's stack of functions, modules and ops, and gives each launch call its context. It
// follows the rules of the tracker in shim/pytorch, as far as a trace allows.
class Stacks {
 public:
  Stacks(const Spans& spans, ProcessTrace& process, TextPool& pool)
      : spans_(spans), process_(process), pool_(pool), modules_(pool) {}

  // These two take the spans in order. Throws TraceError.
  void enter(const Span& span, Time base_time);
  CallContext context_of(const Span& call, bool copies_from_host);

  // Gives the trace the contexts and their sites.
  void finish(Trace& trace);

 private:
  // A call of a model, whose backward pass has the same number.
  struct ModelCall {
    const Text* program = nullptr;
    std::uint64_t number = 0;
  };
  struct CodeLocation {
    const Module* module = nullptr;
    const Text* source = nullptr;
    ModelCall call;
  };
  // What holds inside one span.
  struct Entry {
    Time end = kNever;
    CodeLocation location;
    std::string_view phase;
    bool is_in_backward = false;
    bool is_in_checkpoints_node = false;
    bool is_in_setup = false;
    const Text* op = nullptr;
    pytorch::OpKind op_kind = pytorch::OpKind::ignored;
    std::uint32_t op_run = 0;
    std::uint32_t workload = 0;
    std::uint32_t work_run = 0;
  };
  struct Thread {
    std::vector<Entry> stack{Entry{}};
    std::map<std::int64_t, CodeLocation> nodes;  // the latest that its ops have made, by sequence number
    std::uint32_t last_work_run = 0;
    bool is_inferring = false;
  };
  using Key = std::tuple<const Module*, const char*, const Text*, const Text*, std::uint64_t>;

  Thread& thread_at(const Span& span);
  void enter_module(const Span& span, Thread& thread, Entry& entry, Time base_time);
  void enter_op(const Span& span, Thread& thread, Entry& entry, Time base_time);
  void enter_node(const Span& span, Entry& entry, Time base_time);

  const Spans& spans_;
  ProcessTrace& process_;
  TextPool& pool_;
  Modules modules_;
  std::map<std::uint32_t, Thread> threads_;
  std::map<std::uint16_t, std::uint32_t> forward_threads_;  // by PyTorch's own number
  std::map<std::uint32_t, std::uint32_t> last_callers_;     // for which each of autograd's threads has worked
  std::map<std::pair<const Text*, bool>, std::uint64_t> model_calls_;
  std::uint32_t runs_ = 0;
  boost::unordered_flat_map<Key, std::uint32_t> context_ids_;
};

}  // namespace kernmark::kineto
