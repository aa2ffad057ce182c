#include "shim/hooks/cudnn_work.hpp"

#include <numeric>
#include <unordered_map>

#include "core/base/guarded.hpp"

namespace kernmark::cudnn {
namespace {

// From cudnn_graph.h.
enum Attribute : int {
  kGraphOfHeuristic = 201,
  kResultsOfHeuristic = 202,
  kEngineOfConfiguration = 300,
  kConfigurationOfPlan = 401,
  kOperationsOfGraph = 801,
  kTypeOfTensor = 901,
  kSizesOfTensor = 902,
  kGraphOfEngine = 1300,
};
// For the forward pass and each of the two gradients: the attributes of the input, the filter and the output.
constexpr std::array<std::array<int, 3>, 3> kTensorAttributes{
    {{704, 703, 705}, {710, 709, 711}, {716, 715, 717}}};
// A model's author cannot pad an image's few channels.
constexpr std::int64_t kFewChannels = 16;

struct Tensor {
  int type = 0;
  std::vector<std::int64_t> sizes;

  double elements() const {
    return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies<double>{});
  }
};

struct Descriptor {
  Tensor tensor;
  std::array<Tensor, 3> of_convolution;
  Workload work;
};

// The session's lock guards this.
std::unordered_map<const void*, Descriptor>& descriptors() {
  static auto* const all = new std::unordered_map<const void*, Descriptor>;
  return *all;
}

const Descriptor& known(const void* descriptor) {
  static const auto* const nothing = new Descriptor;
  const auto found = descriptors().find(descriptor);
  return found == descriptors().end() ? *nothing : found->second;
}

std::pair<DataType, std::int64_t> type_and_bytes(int type) {
  constexpr std::pair<int, std::pair<DataType, std::int64_t>> kTypes[] = {
      {0, {DataType::float32, 4}},  {1, {DataType::float64, 8}}, {2, {DataType::float16, 2}},
      {9, {DataType::bfloat16, 2}}, {12, {DataType::float8, 1}}, {13, {DataType::float8, 1}}};
  for (const auto& [number, found] : kTypes) {
    if (number == type) return found;
  }
  return {DataType::unknown, 0};
}

Workload work_of(const std::array<Tensor, 3>& tensors) {
  const auto& [input, filter, output] = tensors;
  const auto [dtype, bytes] = type_and_bytes(filter.type);
  if (bytes == 0 || input.sizes.empty() || output.sizes.empty() || filter.sizes.size() < 3 ||
      filter.sizes[0] <= 0)
    return {};
  // Each output is the sum over one filter, and the gradients have the same terms in another order.
  Workload work{.kind = WorkKind::convolution,
                .dtype = dtype,
                .flops = 2 * output.elements() * filter.elements() / static_cast<double>(filter.sizes[0])};
  for (const Tensor& tensor : tensors) {
    work.bytes += tensor.elements() * static_cast<double>(type_and_bytes(tensor.type).second);
    work.add_shape(tensor.sizes);
  }
  for (const std::int64_t channels : {filter.sizes[0], filter.sizes[1]}) {
    if (channels > kFewChannels && !is_aligned(channels, 8 * bytes)) work.unaligned_size = channels;
  }
  return work;
}

void note_attribute(const void* owner, int attribute, std::size_t count, const void* elements) {
  const std::span parts(static_cast<const void* const*>(elements), count);
  if (attribute == kTypeOfTensor) descriptors()[owner].tensor.type = *static_cast<const int*>(elements);
  if (attribute == kSizesOfTensor) {
    const auto* sizes = static_cast<const std::int64_t*>(elements);
    descriptors()[owner].tensor.sizes.assign(sizes, sizes + count);
  }
  for (const auto& attributes : kTensorAttributes) {
    const auto* const role = std::ranges::find(attributes, attribute);
    if (role == attributes.end()) continue;
    Descriptor& operation = descriptors()[owner];
    operation.of_convolution.at(role - attributes.begin()) = known(parts[0]).tensor;
    operation.work = work_of(operation.of_convolution);
  }
  constexpr std::array kInheriting{kOperationsOfGraph, kGraphOfHeuristic, kGraphOfEngine,
                                   kEngineOfConfiguration, kConfigurationOfPlan};
  if (std::ranges::count(kInheriting, attribute) == 0) return;
  const auto has_work = [](const void* part) { return !known(part).work.empty(); };
  const bool has_one = std::ranges::count_if(parts, has_work) == 1;
  descriptors()[owner].work = has_one ? known(*std::ranges::find_if(parts, has_work)).work : Workload{};
}

void with_lock(auto work) {
  guarded([&] {
    const auto lock = lock_session();
    work();
  });
}

}  // namespace

CUresult set_attribute(Real<void*, int, int, std::int64_t, const void*> real, void* descriptor, int attribute,
                       int type, std::int64_t count, const void* elements) {
  const CUresult result = real(descriptor, attribute, type, count, elements);
  if (result == CUDA_SUCCESS && count > 0 && elements)
    with_lock([&] { note_attribute(descriptor, attribute, static_cast<std::size_t>(count), elements); });
  return result;
}

CUresult get_attribute(Real<void*, int, int, std::int64_t, std::int64_t*, void*> real, void* descriptor,
                       int attribute, int type, std::int64_t room, std::int64_t* count, void* elements) {
  const CUresult result = real(descriptor, attribute, type, room, count, elements);
  if (result != CUDA_SUCCESS || attribute != kResultsOfHeuristic || !elements) return result;
  with_lock([&] {
    const std::int64_t filled = std::max<std::int64_t>(0, count ? std::min(*count, room) : room);
    for (const void* configuration : std::span(static_cast<const void**>(elements), filled))
      descriptors()[configuration].work = known(descriptor).work;
  });
  return result;
}

CUresult finalize(Real<void*> real, void* descriptor) {
  with_thread_state([](ThreadState& thread) { thread.note_planning(true); });
  const CUresult result = real(descriptor);
  with_thread_state([](ThreadState& thread) { thread.note_planning(false); });
  return result;
}

// Another thread may be given the address before the call returns.
CUresult destroy(Real<void*> real, void* descriptor) {
  with_lock([&] { descriptors().erase(descriptor); });
  return real(descriptor);
}

Workload execute(const LibraryCall& call) {
  const auto lock = lock_session();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the word is the plan's address.
  return known(reinterpret_cast<const void*>(call.words[1])).work;
}

}  // namespace kernmark::cudnn
