// A stand-in for CUPTI, on the stand-in driver. It has the habits that matter to the recorder: one
// subscriber, records that are placed at the launch and completed later, buffers that wait for all their
// records, and names that outlive their modules. An untraced replay overwrites the end times of the last
// traced one. Turning a callback off freezes the correlation id, as it does for a thread that is in that
// call, and so does a kernel called "freeze". One called "slow" runs until the next synchronisation, "drop"
// loses its record, "unannounced" its callbacks, "fatal" makes CUPTI stop, and "upload" is recorded as a
// copy. The call that launches "blocked" holds CUPTI's lock until the file "unblocked" is in the current
// folder, and the one that launches "dawdling" until its thread has run for 50 ms.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "driver.hpp"
#include "journal.hpp"

namespace standin {
namespace {

union Record {
  CUpti_Activity any;
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemset4 fill;
  CUpti_ActivityMemcpy5 copy;
};

struct Buffer {
  std::span<Record> room;
  std::size_t used = 0;
  std::size_t running = 0;
};

constexpr std::array<std::string_view, 10> kCallbacks{"",
                                                      "cuLaunchKernel",
                                                      "cuGraphLaunch",
                                                      "cuMemsetD8Async",
                                                      "cuGraphExecUpdate_v2",
                                                      "cuLaunchHostFunc",
                                                      "cuModuleUnload",
                                                      "cuGraphAddMemcpyNode",
                                                      "cuCtxSynchronize",
                                                      "cuMemFree_v2"};
constexpr std::uint64_t kDuration = 1000;

struct State {
  std::recursive_mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  void* user = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled_callbacks;
  std::set<CUpti_ActivityKind> enabled_kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::list<Buffer> buffers;
  std::map<const Kernel*, std::string> names;
  std::size_t dropped = 0;
  std::uint32_t calls = 0;
  bool is_id_frozen = false;
  std::uint64_t gpu_time = 0;
};
State& state = *new State;
thread_local std::uint32_t correlation = 0;

template <class Change>
CUptiResult locked(Change change) {
  const std::lock_guard lock(state.mutex);
  change();
  return CUPTI_SUCCESS;
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  CUpti_CallbackFunc callback = nullptr;
  locked([&] { callback = state.enabled_callbacks.contains({domain, id}) ? state.callback : nullptr; });
  if (callback) callback(state.user, domain, id, data);
}

void on_call(const char* name, const Result* result, const void* launched) {
  if (!result) locked([] { correlation = state.is_id_frozen ? state.calls : ++state.calls; });
  const auto* kernel = name == kCallbacks[1] ? static_cast<const Kernel*>(launched) : nullptr;
  const CUpti_CallbackData data{.callbackSite = result ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                .functionParams = static_cast<const void*>(&launched),
                                .functionReturnValue = const_cast<Result*>(result),
                                .symbolName = kernel ? kernel->name.data() : nullptr,
                                .correlationId = correlation};
  if (kernel && kernel->name.data() == std::string_view("freeze")) locked([] { state.is_id_frozen = true; });
  const auto id = static_cast<CUpti_CallbackId>(std::ranges::find(kCallbacks, name) - kCallbacks.begin());
  if (!kernel || kernel->name.data() != std::string_view("unannounced"))
    notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

std::uint64_t timestamp() {
  static const bool is_as_under_wsl = std::getenv("KERNMARK_TEST_WSL") != nullptr;
  timespec time{};
  clock_gettime(is_as_under_wsl ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME, &time);
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

void run_on_gpu(auto& record) {
  record.start = std::max(timestamp(), state.gpu_time);
  record.end = state.gpu_time = record.start + kDuration;
}

void hand_back(bool with_running_work, bool with_room) {
  std::erase_if(state.buffers, [&](const Buffer& buffer) {
    if ((buffer.running > 0 && !with_running_work) || (buffer.used < buffer.room.size() && !with_room))
      return false;
    state.complete(nullptr, 0, reinterpret_cast<std::uint8_t*>(buffer.room.data()), buffer.room.size_bytes(),
                   buffer.used * sizeof(Record));
    return true;
  });
}

Record* place_record() {
  if (state.buffers.empty() || state.buffers.back().used == state.buffers.back().room.size()) {
    hand_back(false, false);
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    std::size_t most = 0;
    state.request(&bytes, &size, &most);
    if (!bytes) return nullptr;
    state.buffers.push_back({{reinterpret_cast<Record*>(bytes), size / sizeof(Record)}});
  }
  return &state.buffers.back().room[state.buffers.back().used++];
}

void overwrite_last_end(std::uint64_t node) {
  CUpti_ActivityKernel9* last = nullptr;
  for (Buffer& buffer : state.buffers) {
    for (Record& record : buffer.room.first(buffer.used)) {
      if (record.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && record.kernel.graphNodeId == node)
        last = &record.kernel;
    }
  }
  if (last) last->end += kDuration;
}

void dawdle() {
  const auto thread_ms = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  };
  for (const auto end = thread_ms() + 50; thread_ms() < end;) {
  }
}

void on_work(const Kernel* kernel, std::uint64_t node) {
  const std::lock_guard lock(state.mutex);
  if (kernel && kernel->name.data() == std::string_view("fatal")) {
    CUpti_StateData failure{};
    failure.notification.result = CUPTI_ERROR_UNKNOWN;
    notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &failure);
    state.enabled_callbacks.clear();
    state.enabled_kinds.clear();
    hand_back(true, true);
  }
  while (kernel && kernel->name.data() == std::string_view("blocked") && access("unblocked", F_OK) != 0)
    usleep(10'000);
  if (kernel && kernel->name.data() == std::string_view("dawdling")) dawdle();
  const bool is_copy = kernel && kernel->name.data() == std::string_view("upload");
  const CUpti_ActivityKind kind = is_copy  ? CUPTI_ACTIVITY_KIND_MEMCPY
                                  : kernel ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                                           : CUPTI_ACTIVITY_KIND_MEMSET;
  if (!state.enabled_kinds.contains(kind)) return node == 0 ? void() : overwrite_last_end(node);
  const std::string& name = state.names.try_emplace(kernel, kernel ? kernel->name.data() : "").first->second;
  Record* record = name == "drop" ? nullptr : place_record();
  if (!record) return static_cast<void>(++state.dropped);
  const auto fill_in = [&](auto& fields) {
    fields = {.kind = kind};
    fields.correlationId = correlation;
    fields.graphNodeId = node;
    fields.streamId = 7;
    name == "slow" ? static_cast<void>(++state.buffers.back().running) : run_on_gpu(fields);
  };
  if (is_copy) {
    fill_in(record->copy);
    record->copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    record->copy.bytes = 1024;
    return;
  }
  kernel ? fill_in(record->kernel) : fill_in(record->fill);
  if (!kernel) return;
  record->kernel.name = name.c_str();
  // The stand-in driver keeps no grid, so a kernel's follows from its name.
  record->kernel.gridX = static_cast<int>(name.size());
  record->kernel.gridY = record->kernel.gridZ = record->kernel.blockY = record->kernel.blockZ = 1;
  record->kernel.blockX = 128;
}

// A node's handle points to its id.
void on_node(std::uint64_t node, std::uint64_t original) {
  CUpti_GraphData graph{.node = reinterpret_cast<CUgraphNode>(&node),
                        .originalNode = reinterpret_cast<CUgraphNode>(&original)};
  const CUpti_ResourceData data{.resourceDescriptor = &graph};
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
  if (original != 0) notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
}

void on_synchronise() {
  const std::lock_guard lock(state.mutex);
  for (Buffer& buffer : state.buffers) {
    for (Record& record : buffer.room.first(buffer.used)) {
      if (record.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && record.kernel.end == 0)
        run_on_gpu(record.kernel);
    }
    buffer.running = 0;
  }
}

constexpr Observer kObserver{on_call, on_work, on_node, on_synchronise};

}  // namespace
}  // namespace standin

using standin::locked;
using standin::state;

// NOLINTBEGIN(readability-identifier-naming)
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user) {
  const std::lock_guard lock(state.mutex);
  if (state.callback || !standin::standinObserve(&standin::kObserver))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  Dl_info self{};
  dladdr(&standin::kObserver, &self);
  standin::record("cupti", "", self.dli_fname);
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state);
  state.callback = callback;
  state.user = user;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  const char* chosen = std::getenv("KERNMARK_TEST_CUPTI_VERSION");
  return locked([&] { *version = chosen ? std::stoul(chosen) : CUPTI_API_VERSION; });
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
  return locked([&] { *time = standin::timestamp(); });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return locked([] {
    state.callback = nullptr;
    state.enabled_callbacks.clear();
  });
}

CUptiResult cuptiEnableCallback(std::uint32_t is_on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return locked([&] {
    if (is_on != 0) state.enabled_callbacks.emplace(domain, id);
    if (is_on == 0 && state.enabled_callbacks.erase({domain, id}) > 0) state.is_id_frozen = true;
  });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, std::uint32_t id, const char** name) {
  if (id >= standin::kCallbacks.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  return locked([&] { *name = standin::kCallbacks[id].data(); });
}

CUptiResult cuptiGetResultString(CUptiResult, const char** name) {
  return locked([&] { *name = "an error"; });
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
  return locked([&] { *id = *reinterpret_cast<std::uint64_t*>(node); });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return locked([&] {
    state.request = request;
    state.complete = complete;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return locked([&] { state.enabled_kinds.insert(kind); });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_MEMSET) standin::record("fills off");
  return locked([&] { state.enabled_kinds.erase(kind); });
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  return locked([&] { standin::hand_back(flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, true); });
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  auto* next = *record ? reinterpret_cast<std::uint8_t*>(*record) + sizeof(standin::Record) : buffer;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  return locked([&] { *dropped = std::exchange(state.dropped, 0); });
}
// NOLINTEND(readability-identifier-naming)
