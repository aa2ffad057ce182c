#include "analysis/readers/kineto_work.hpp"

#include <algorithm>
#include <charconv>

#include "core/torch/op_names.hpp"
#include "core/torch/op_work.hpp"

namespace kernmark::kineto {
namespace {

struct ElementType {
  std::string_view in_cpp;  // as an op's inputs have it
  const char* name;         // as collectives and the op hooks have it
  std::int64_t bytes;
};
constexpr ElementType kElementTypes[] = {{"float", "Float", 4},
                                         {"double", "Double", 8},
                                         {"c10::Half", "Half", 2},
                                         {"c10::BFloat16", "BFloat16", 2},
                                         {"c10::Float8_e4m3fn", "Float8_e4m3fn", 1},
                                         {"c10::Float8_e4m3fnuz", "Float8_e4m3fnuz", 1},
                                         {"c10::Float8_e5m2", "Float8_e5m2", 1},
                                         {"long int", "Long", 8},
                                         {"long", "Long", 8},
                                         {"int", "Int", 4},
                                         {"short int", "Short", 2},
                                         {"signed char", "Char", 1},
                                         {"unsigned char", "Byte", 1},
                                         {"bool", "Bool", 1}};
// No tensor is larger, and the products of such sizes cannot overflow.
constexpr double kMostElements = 0x1p40;

const ElementType* type_named(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kElementTypes, [&](const ElementType& each) { return each.in_cpp == name || each.name == name; });
  return found == std::end(kElementTypes) ? nullptr : found;
}

// As in "True", "3" or "[1, 1]".
void add_integers(KernmarkArgument& argument, std::string_view text) {
  if (text == "True" || text == "False") text = text == "True" ? "1" : "0";
  while (argument.integer_count < 2 && !text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of("[, "), text.size()));
    std::int32_t value = 0;
    const auto [next, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    text.remove_prefix(static_cast<std::size_t>(next - text.data()));
    if (error != std::errc{} || text.starts_with('.')) return;
    argument.integers[argument.integer_count++] = value;
  }
}

// False if its size is senseless.
bool add_tensor(KernmarkArgument& argument, const ElementType& type, const std::vector<std::int64_t>& sizes,
                std::span<const std::int64_t> strides) {
  double all = 1;
  double elements = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] < 0) return false;
    all *= static_cast<double>(std::max<std::int64_t>(sizes[axis], 1));
    elements *= axis < strides.size() && strides[axis] == 0 ? 1 : static_cast<double>(sizes[axis]);
  }
  if (all > kMostElements) return false;
  argument = {static_cast<std::int64_t>(elements) * type.bytes, sizes.data(), static_cast<int>(sizes.size()),
              type.name};
  return true;
}

// A matmul's leading dimension that is no multiple of 16 bytes, or 0. Its result's rows are as long as those
// of its last factor.
std::int64_t unaligned_size_in(const TraceEvent& op, std::span<const KernmarkArgument> arguments) {
  const auto& [grid, block, sizes, strides, types, values] = op.lists;
  std::int64_t found = 0;
  std::int64_t of_result = 0;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const KernmarkArgument& matrix = arguments[index];
    if (matrix.dimensions < 2 || sizes[index].numbers.back() == 1) continue;
    const auto if_unaligned = [&](std::int64_t size) {
      return is_aligned(size, 8 * type_named(matrix.dtype)->bytes) ? 0 : size;
    };
    of_result = if_unaligned(sizes[index].numbers.back());
    if (index < strides.size() && strides[index].numbers.size() >= 2) {
      const std::int64_t leading = std::ranges::max(std::span(strides[index].numbers).last(2));
      found = std::max(found, leading > 1 ? if_unaligned(leading) : 0);
    }
  }
  return std::max(found, of_result);
}

}  // namespace

Workload work_of_op(const TraceEvent& op) {
  const auto& [grid, block, sizes, strides, types, values] = op.lists;
  std::array<KernmarkArgument, 20> arguments{};
  const std::size_t count = std::min({sizes.size(), types.size(), arguments.size()});
  for (std::size_t index = 0; index < count; ++index) {
    // The trace does not give the type of the tensors in a list.
    if (sizes[index].is_list_of_tensors || types[index].text == "TensorList") return {};
    if (const ElementType* type = type_named(types[index].text)) {
      const auto its_strides =
          index < strides.size() ? strides[index].numbers : std::span<const std::int64_t>{};
      if (!add_tensor(arguments.at(index), *type, sizes[index].numbers, its_strides)) return {};
    } else if (index < values.size()) {
      add_integers(arguments.at(index), values[index].text);
    }
  }
  const std::string_view name = pytorch::shown_name(op.name);
  // Whether a mask is causal is among the values, which older releases leave out.
  if (values.empty() && name.find("attention") != std::string_view::npos) return {};
  const std::span given = std::span(arguments).first(count);
  Workload matmul = pytorch::matmul_work(name, given);
  if (matmul.empty()) return pytorch::work_of(name, given);
  matmul.unaligned_size = unaligned_size_in(op, given);
  return matmul;
}

Workload work_of_collective(const TraceEvent& details) {
  const ElementType* type = type_named(details.words[TraceEvent::dtype]);
  const std::int64_t elements = std::max(details.numbers[TraceEvent::elements_in].value_or(0),
                                         details.numbers[TraceEvent::elements_out].value_or(0));
  if (!type || elements <= 0 || static_cast<double>(elements) > kMostElements) return {};
  const std::string group = details.words[TraceEvent::group_name] + details.words[TraceEvent::group_ranks];
  const std::uint32_t id =
      group.empty() ? 0 : static_cast<std::uint32_t>(std::hash<std::string>{}(group)) | 1U;
  return {.kind = WorkKind::collective,
          .sizes = {elements * type->bytes, details.numbers[TraceEvent::group_size].value_or(0), id}};
}

}  // namespace kernmark::kineto
