#include "analysis/account/peaks.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "analysis/account/devices.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

// Fills in the flops that are not known yet.
Peaks at_clock(Peaks peaks, double hz) {
  std::ranges::transform(peaks.flops_per_cycle, peaks.flops, peaks.flops.begin(),
                         [&](double per_cycle, double rate) { return rate > 0 ? rate : per_cycle * hz; });
  return peaks;
}

}  // namespace

Peaks Peaks::of(const Process& process, std::uint32_t device, const Peaks& given) {
  const auto listed = process.gpus.find(device);
  const Gpu gpu = listed == process.gpus.end() ? Gpu{} : listed->second;
  Peaks peaks = given;
  peaks.device =
      gpu.name.empty() && gpu.capability != 0
          ? fmt::format("a GPU of compute capability {}.{}", gpu.capability / 10, gpu.capability % 10)
          : gpu.name;
  peaks.has_pcie_5 = gpu.capability >= 90;
  peaks.clock_hz = static_cast<double>(gpu.clock_hz);
  const DeviceModel* model = model_of(gpu);
  if (!model) return peaks;
  if (peaks.bytes == 0)
    peaks.bytes = model->memory_bytes_per_second > 0 ? model->memory_bytes_per_second
                                                     : static_cast<double>(gpu.memory_bytes_per_second);
  std::ranges::transform(model->per_cycle, peaks.flops_per_cycle.begin(),
                         [&](double each) { return each * static_cast<double>(gpu.multiprocessors); });
  return at_clock(std::move(peaks), static_cast<double>(gpu.clock_hz));
}

Peaks Peaks::at_least() const {
  constexpr double kLowestBoostHz = 1.38e9;  // a V100's, on PCIe
  return at_clock(*this, kLowestBoostHz);
}

bool Peaks::set(std::string_view setting) {
  const std::string text = normalised_word(setting);
  const std::size_t sign = text.find('=');
  if (sign == std::string::npos) return false;
  const std::string name = text.substr(0, sign);
  double rate = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + sign + 1, end, rate).ptr != end || !std::isfinite(rate) || rate < 1)
    return false;
  if (name != "memory" && data_type_named(name) == DataType::unknown) return false;
  (name == "memory" ? bytes : flops.at(static_cast<std::size_t>(data_type_named(name)))) = rate;
  return true;
}

double Peaks::least_ns(const Work& work, const Operands& operands) const {
  double rate = flops_of(operands.dtype);
  // A device that lacks these computes in plain float32, although they are allowed.
  if (rate == 0 && (operands.dtype == DataType::tf32 || operands.dtype == DataType::bfloat16x9))
    rate = flops_of(DataType::float32);
  // Only a product's caller says whether float32 may be rounded to TF32. For the rest the library decides.
  if (operands.dtype == DataType::float32 && operands.kind != WorkKind::product)
    rate = std::max(rate, flops_of(DataType::tf32));
  if (work.flops > 0 && rate == 0) return 0;
  return 1e9 * std::max(work.flops > 0 ? work.flops / rate : 0, bytes > 0 ? work.bytes / bytes : 0);
}

double Peaks::slowdown_of(const Measured& measured) const {
  return std::max(1.0, clock_hz / std::max(1e9 * measured.per_ns(Counter::cycles), 1.0));
}

double Peaks::least_ns(double flops, const Operands& operands, const Measured& measured) const {
  const double by_flops = slowdown_of(measured) * least_ns(Work{flops}, operands);
  const double by_units =
      std::max(measured.sums.of(Counter::tensor_active_ns), measured.sums.of(Counter::issue_active_ns));
  return std::max(by_flops > 0 ? by_flops : by_units,
                  least_ns(Work{0, measured.sums.dram_bytes()}, operands));
}

}  // namespace kernmark
