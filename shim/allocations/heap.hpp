#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "shim/allocations/events.hpp"

namespace kernmark {

// The allocations on one device.
//
// A tensor's kind often shows only after the peak: by when it is freed, or by turning up as a gradient. So
// the peak is no copy, but a tick of a clock that counts allocations and frees. The heap keeps the live
// allocations, and the freed ones that were alive in the peak's step, and works out the rest when asked.
class Heap {
 public:
  void allocate(const MemoryRequest& request, const AllocationSite& site);
  void correct(const MemoryRequest& request, const AllocationSite& site);
  void free(std::uintptr_t address, bool is_of_framework, bool is_in_backward);
  // The driver's virtual memory has a handle first, and an address once it is mapped.
  void move(std::uintptr_t from, std::uintptr_t to);
  void unmap(std::uintptr_t address, Bytes size);
  // The framework has taken this range from the driver, or has given it back.
  void reserve(const MemoryRequest& segment);
  void release(const MemoryRequest& segment);

  void begin_step(std::uint64_t number);
  void begin_model_call();

  bool has_new_peak_since_census() const { return peak_.tick > census_tick_; }
  void classify(const KnownTensor& tensor);
  void end_census();

  // Asking the driver is slow, so it is done only when this process holds notably more than it did.
  bool wants_capacity() const { return held() > held_at_capacity_ + held_at_capacity_ / 64; }
  void note_capacity(Bytes free, Bytes total);

  void fail(const MemoryRequest& request, const AllocationSite& site, Bytes free, Bytes limit);
  void note_uncaught_error(bool is_out_of_memory);

  // Differs whenever the report's peak or failure may.
  std::uint64_t version() const { return version_; }
  DeviceMemory report() const;

 private:
  using Tick = std::uint64_t;
  static constexpr Tick kNever = UINT64_MAX;
  enum class Pass : std::uint8_t { unknown, none, forward, recompute, other };

  // How a site's live allocations stood at its first request of a round.
  struct Level {
    std::uint64_t round = 0;
    std::uint64_t steps = 0;
    std::uint64_t count = 0;
    Bytes bytes = 0;
  };
  // The fields that each allocation touches come first.
  struct Origin {
    Pass pass;
    Level now;
    Level last_rise;
    AllocationSite site;
    Origin* successor = nullptr;  // the other site that has last followed it
    Level first_rise;
    std::uint64_t rises = 0;
  };
  struct Allocation {
    Bytes size;
    Tick born;
    Origin* origin;
    std::optional<MemoryKind> kind;
    bool is_of_framework;
    bool is_in_pool;
    bool is_of_backward;
  };
  struct Freed {
    Allocation allocation;  // with its kind
    Tick tick;
  };
  enum class End : std::uint8_t { none, in_backward, elsewhere };
  // A step, or without steps a call of a model.
  struct Window {
    Tick start = 0;
    Tick end = kNever;
    std::vector<Freed> freed;
  };
  struct Peak {
    Bytes bytes = 0;
    Tick tick = 0;
    bool is_in_whole_step = false;
    const Origin* origin = nullptr;
    std::uint64_t step = 0;
    Bytes reserved = 0;
    Bytes kept_for_graphs = 0;
  };
  struct SiteHash {
    std::size_t operator()(const AllocationSite& site) const;
  };
  using Allocations = boost::unordered_flat_map<std::uintptr_t, Allocation>;

  Origin& origin_of(const AllocationSite& site);
  Origin& next_origin(const AllocationSite& site);
  void count_in(Origin& origin, Bytes size);
  void give_to(Allocation& allocation, const AllocationSite& site);
  void forget(Allocations::iterator found);
  void end_window();
  bool is_counted(const Allocation& allocation) const { return allocation.is_of_framework == has_framework_; }
  Bytes held() const { return driver_bytes_ + reserved_; }
  Bytes kept_for_graphs() const { return reserved_in_pools_ - std::min(reserved_in_pools_, bytes_in_pools_); }
  MemoryKind kind_of(const Allocation& allocation, End end) const;

  // These are in heap_report.cpp.
  const Window& window_of_peak() const { return peak_.tick > window_.start ? window_ : kept_; }
  void for_each_in(const Window& window, auto visit) const;
  MemoryMoment moment_at(Tick tick, const Window& window) const;
  void add_curve(DeviceMemory& memory) const;
  std::vector<MemoryGrowth> growth() const;

  std::deque<Origin> origins_;
  boost::unordered_flat_map<AllocationSite, Origin*, SiteHash> origins_by_site_;
  Origin* last_origin_ = &origin_of({});
  Allocations of_framework_;
  Allocations of_driver_;
  bool has_framework_ = false;
  Bytes framework_bytes_ = 0;
  Bytes driver_bytes_ = 0;
  Bytes bytes_in_pools_ = 0;
  Bytes reserved_ = 0;
  Bytes reserved_in_pools_ = 0;
  Bytes most_reserved_ = 0;

  Tick clock_ = 0;
  Tick backward_tick_ = 0;  // of the last request in the backward phase
  Tick census_tick_ = 0;
  std::array<Tick, 2> step_ticks_{};  // of the last two steps' starts, the later first
  std::uint64_t step_ = 1;
  std::uint64_t steps_ = 0;
  std::uint64_t round_ = 1;  // counts steps and calls of models

  Peak peak_;
  Window window_;
  Window kept_{0, 0};  // the peak's, once that has ended
  Bytes total_ = 0;
  Bytes foreign_ = 0;
  Bytes held_at_capacity_ = 0;
  std::optional<FailedAllocation> failure_;
  bool is_failure_of_framework_ = false;
  std::uint64_t version_ = 0;
};

}  // namespace kernmark
