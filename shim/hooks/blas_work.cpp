#include "shim/hooks/blas_work.hpp"

#include "shim/hooks/loader.hpp"

namespace kernmark::blas {
namespace {

// From cublas_api.h and cublasLt.h.
enum ComputeType : int {
  kPlain = 68,
  kPedantic = 69,
  kFastHalf = 74,
  kFastBfloat = 75,
  kFastTf32 = 77,
  kEmulated = 78
};
enum MathMode : int { kTensorOpMath = 1, kTf32Math = 3, kEmulatedMath = 4, kModeBits = 7 };
enum LayoutAttribute : int {
  kType = 0,
  kRows = 2,
  kColumns = 3,
  kLeading = 4,
  kBatch = 5,
  kStride = 6,
  kBatchMode = 8
};
enum BatchMode : int { kStrided = 0, kGrouped = 2 };
constexpr int kComputeTypeAttribute = 0;

struct Element {
  DataType dtype = DataType::unknown;
  std::int64_t bits = 0;  // 0 for the types that are left out, such as complex ones
};

Element element_of(int type) {
  constexpr std::pair<int, Element> kElements[] = {
      {kFloat, {DataType::float32, 32}}, {kDouble, {DataType::float64, 64}}, {kHalf, {DataType::float16, 16}},
      {3, {DataType::int8, 8}},          {10, {DataType::unknown, 32}},      {14, {DataType::bfloat16, 16}},
      {28, {DataType::float8, 8}},       {29, {DataType::float8, 8}},        {33, {DataType::float4, 4}}};
  for (const auto& [number, element] : kElements) {
    if (number == type) return element;
  }
  return {};
}

struct Matrix {
  int type;
  std::int64_t leading;
  std::int64_t stride = 1;  // with 0, the whole batch shares one matrix
};

struct Product {
  std::int64_t m, n, k;
  Matrix a, b, result;
  std::int64_t batch = 1;
};

// A function of the library that the call goes to, since a process can hold two releases. Null if it has
// none.
template <class Function>
Function* beside(const LibraryCall& call, const char* symbol, std::pair<const void*, void*>& last) {
  if (last.first != call.function)
    last = {call.function, definition_for_caller(code_at(call.function), symbol)};
  return reinterpret_cast<Function*>(last.second);
}

// What the handle's math mode makes of float32.
ComputeType mode_of_handle(const LibraryCall& call) {
  thread_local constinit std::pair<const void*, void*> last;
  auto* const get = beside<int(std::uintptr_t, int*)>(call, "cublasGetMathMode", last);
  int mode = 0;
  if (get && call.words[0] != 0) get(call.words[0], &mode);
  mode &= kModeBits;
  return mode == kTf32Math       ? kFastTf32
         : mode == kTensorOpMath ? kFastHalf
         : mode == kEmulatedMath ? kEmulated
                                 : kPlain;
}

DataType arithmetic_of_floats(int compute_type) {
  if (compute_type == kFastTf32) return DataType::tf32;
  if (compute_type == kFastHalf) return DataType::float16;
  if (compute_type == kEmulated) return DataType::bfloat16x9;
  return compute_type == kFastBfloat ? DataType::bfloat16 : DataType::float32;
}

// `compute_type` is asked only for float32, the one type for which it matters.
Workload work_of(const Product& product, auto compute_type) {
  const auto& [m, n, k, a, b, result, batch] = product;
  const Element input = element_of(a.type);
  if (input.bits == 0 || m <= 0 || n <= 0 || k <= 0 || batch <= 0) return {};
  Workload work{.kind = WorkKind::product,
                .dtype = a.type == kFloat ? arithmetic_of_floats(compute_type()) : input.dtype,
                .flops = 2.0 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k) *
                         static_cast<double>(batch),
                .sizes = {m, n, k, batch}};
  const auto add = [&](const Matrix& matrix, std::int64_t rows, std::int64_t columns) {
    const std::int64_t bits = element_of(matrix.type).bits;
    work.bytes += static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(bits) / 8 *
                  static_cast<double>(matrix.stride == 0 ? 1 : product.batch);
    if (!is_aligned(matrix.leading, bits)) work.unaligned_size = matrix.leading;
  };
  add(a, m, k);
  add(b, k, n);
  add(result, m, n);
  return work;
}

std::int64_t whole_word(const LibraryCall& call, std::size_t position) {
  return static_cast<std::int64_t>(call.words[position]);
}

// For the functions that begin with a handle, two transpositions, m, n and k.
Workload gemm_work(const LibraryCall& call, Matrix a, Matrix b, Matrix result, std::int64_t batch,
                   int compute_type = kPlain) {
  return work_of({call.size(3), call.size(4), call.size(5), a, b, result, batch}, [&] {
    // Older programs pass a cudaDataType here.
    return compute_type >= kPedantic ? compute_type : mode_of_handle(call);
  });
}

using GetAttribute = int(std::uintptr_t descriptor, int attribute, void* value, std::size_t size,
                         std::size_t* used);

template <class Value>
Value attribute_of(GetAttribute* get, std::uintptr_t descriptor, int attribute) {
  Value value{};
  std::size_t used = 0;
  if (get && descriptor != 0) get(descriptor, attribute, &value, sizeof value, &used);
  return value;
}

}  // namespace

Workload gemm_of(Type type, const LibraryCall& call) {
  return gemm_work(call, {type, call.size(8)}, {type, call.size(10)}, {type, call.size(13)}, 1);
}

Workload strided_gemm_of(Type type, const LibraryCall& call) {
  return gemm_work(call, {type, call.size(8), whole_word(call, 9)},
                   {type, call.size(11), whole_word(call, 12)}, {type, call.size(15)}, call.size(17));
}

Workload gemv_of(Type type, const LibraryCall& call) {
  const bool is_transposed = call.integer(1) != 0;
  const Matrix any{type, 0};
  return work_of({call.integer(is_transposed ? 3 : 2), 1, call.integer(is_transposed ? 2 : 3), any, any, any},
                 [] { return kPlain; });
}

// cublasSgemmEx is cublasGemmEx without its last two parameters.
Workload gemm_ex(const LibraryCall& call) {
  return gemm_work(call, {call.integer(8), call.size(9)}, {call.integer(11), call.size(12)},
                   {call.integer(15), call.size(16)}, 1, call.words.size() > 17 ? call.integer(17) : kPlain);
}

Workload strided_gemm_ex(const LibraryCall& call) {
  return gemm_work(call, {call.integer(8), call.size(9), whole_word(call, 10)},
                   {call.integer(12), call.size(13), whole_word(call, 14)}, {call.integer(17), call.size(18)},
                   call.size(20), call.integer(21));
}

Workload lt_matmul(const LibraryCall& call) {
  thread_local constinit std::pair<const void*, void*> last_of_layout;
  thread_local constinit std::pair<const void*, void*> last_of_matmul;
  auto* const get = beside<GetAttribute>(call, "cublasLtMatrixLayoutGetAttribute", last_of_layout);
  const auto size = [&](std::uintptr_t layout, int name) {
    return attribute_of<std::int64_t>(get, layout, name);
  };
  const auto matrix = [&](std::uintptr_t layout) {
    return Matrix{attribute_of<int>(get, layout, kType), size(layout, kLeading),
                  attribute_of<int>(get, layout, kBatchMode) == kStrided ? size(layout, kStride) : 1};
  };
  const std::uintptr_t a = call.words[4];
  const std::uintptr_t result = call.words[11];
  // The sizes of groups are on the GPU.
  if (attribute_of<int>(get, result, kBatchMode) == kGrouped) return {};
  const std::int64_t m = size(result, kRows);
  const std::int64_t rows_of_a = size(a, kRows);
  // A has the sizes m and k, in an order that depends on its transposition.
  const std::int64_t k = rows_of_a == m ? size(a, kColumns) : rows_of_a;
  return work_of({m, size(result, kColumns), k, matrix(a), matrix(call.words[6]), matrix(result),
                  attribute_of<int>(get, result, kBatch)},
                 [&] {
                   return attribute_of<int>(
                       beside<GetAttribute>(call, "cublasLtMatmulDescGetAttribute", last_of_matmul),
                       call.words[1], kComputeTypeAttribute);
                 });
}

}  // namespace kernmark::blas
