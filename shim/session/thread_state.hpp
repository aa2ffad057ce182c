#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "ranges/nvtx.hpp"
#include "session/graphs.hpp"
#include "session/handle_table.hpp"
#include "session/session.hpp"

namespace kernmark {

// How to learn the name behind a handle, the first time a thread sees it.
struct NameQuery {
  // Gives nothing if this layer cannot tell, and the empty string if nobody can.
  std::optional<std::string> (*ask)(const void* handle, const void* context);
  const void* context = nullptr;
};

// One thread's place in the programs, its open ranges, and its caches.
class ThreadState {
 public:
  explicit ThreadState(Session& session) : session_(session) {}

  // False if the kernel has no name at this layer; nothing is opened then.
  bool begin_kernel(const void* handle, const NameQuery& query);
  void begin_graph(const void* executable);
  void end_launch(Outcome outcome);

  // For the kernel in flight.
  NodeLabel node_label() const;
  NodeLabel transfer_label() const;
  NodeLabel label_out_of_order(const void* handle, const NameQuery& query);

  // From now on no range outlives its launch, since nothing may come later to close it.
  void begin_exit();
  void reset_in_child();

 private:
  struct KnownKernel {
    const Kernel* kernel;
    KernelFacts facts;
  };

  const KnownKernel* kernel_behind(const void* handle, const NameQuery& query);
  void refresh_caches();
  const KnownKernel* identify(const void* handle, const NameQuery& query);

  Session& session_;
  std::uint64_t epoch_ = 0;
  std::shared_ptr<const Catalog> catalog_;
  HandleTable<const KnownKernel> by_handle_;
  std::unordered_map<const Kernel*, KnownKernel> known_;
  Matcher matcher_;
  InvocationNumbers invocations_;
  RangeStack<NvtxSink> ranges_;
  ReplayCache replays_;
  bool is_exiting_ = false;

  // The launch in flight.
  const Kernel* kernel_ = nullptr;  // null for a graph
  Match match_;
};

}  // namespace kernmark
