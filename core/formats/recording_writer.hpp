#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/formats/dictionary.hpp"
#include "core/formats/gpu.hpp"
#include "core/formats/gpu_samples.hpp"
#include "core/formats/host_sample.hpp"
#include "core/formats/recording_records.hpp"

namespace kernmark::recording {

// Turns one period's records into blocks. It remembers what earlier blocks have said, to say it once.
class BlockEncoder : DictionaryWriter::Output {
 public:
  void add(const Batch& batch);
  void add(std::span<const HostSample> samples);
  void add(std::span<const CounterSample> samples);
  void add(std::span<const ClockSample> samples);
  void add(const GpuOperation& operation);
  void add(const ProcessRange& range);
  // False, and does nothing, for an id that it has had.
  bool add_node_table(std::uint64_t id, const std::string& text);
  // For a text that no record refers to.
  void add_text(std::string_view text) { number_of(text); }
  // True only the first time that it is asked about an id.
  bool is_new_site(std::uint64_t id) { return sites_.insert(id).second; }
  // `nodes` is asked only the first time that a graph is added.
  void add_capture_ranges(std::uint32_t graph, Time valid_until,
                          const std::function<std::vector<CapturedNode>()>& nodes);
  bool has_gpu(std::uint32_t device) const { return gpus_.contains(device); }
  void add_gpu(std::uint32_t device, const Gpu& gpu);
  void note_unloaded_code();
  void note_following_on();
  void note_failure(const std::string& cause);

  // Empty if nothing was added.
  std::string take_block();
  // Frees the memory; later blocks then repeat texts and tables.
  void forget();

 private:
  struct Columns {
    std::string name, gap, duration, correlation_step, node_step, shape, shapes;
    std::map<Dimensions, std::size_t> shape_positions;
    Time last_end = 0;
    std::uint32_t last_correlation = 0;
    std::uint64_t last_node = 0;
  };
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::uint64_t define_text(std::string_view text) override { return number_of(text) + 1; }
  void define_frame(Row row) override { define(BlockField::frame, row); }
  void define_context(Row row) override { define(BlockField::context, row); }
  void define(BlockField field, Row row);
  std::uint64_t number_of(std::string_view text);
  std::uint64_t number_of_kernel(const char* name);

  std::string definitions_;  // a block's texts, frames and contexts stand before their first use
  std::string body_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Columns> streams_;  // by device and stream
  std::unordered_map<std::string, std::uint64_t, TextHash, std::equal_to<>> texts_;
  std::unordered_map<const char*, std::pair<std::string, std::uint64_t>> kernels_;
  std::uint64_t texts_written_ = 0;
  DictionaryWriter dictionary_;
  bool has_noted_unloading_ = false;
  std::set<std::uint32_t> gpus_;
  std::set<std::uint64_t> node_tables_;
  std::unordered_set<std::uint64_t> sites_;
  std::map<std::uint32_t, Time> graphs_valid_until_;
};

}  // namespace kernmark::recording
