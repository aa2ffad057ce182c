#include "analysis/account/devices.hpp"

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <vector>

namespace kernmark {
namespace {

// Each row has NVIDIA's document that gives its rates. The first that fits counts. The columns after the
// first are float64, float32, tf32, float16, bfloat16, float8, float4, int8 and bfloat16x9.
// clang-format off
constexpr DeviceModel kModels[] = {
    // Tesla V100 GPU Architecture
    {70, "V100|V100S|GV100|TITAN V", {0, 64, 128, 0, 1024, 0, 0, 0, 512}},
    // Turing GPU Architecture; T4 data sheet
    {75, "GeForce RTX", {0, 4, 128, 0, 512, 0, 0, 0, 2048}},
    {75, "T4|T4G|Quadro RTX|TITAN RTX", {0, 4, 128, 0, 1024, 0, 0, 0, 2048}},
    // A100 Tensor Core GPU Architecture; A30 data sheet
    {80, "A100|A800|A30", {0, 128, 128, 1024, 2048, 2048, 0, 0, 4096}},
    // Ampere GA102 GPU Architecture; A10G, A10 and A40 data sheets
    {86, "GeForce RTX", {0, 4, 256, 256, 512, 512, 0, 0, 2048}},
    {86, "A10G", {0, 4, 256, 256, 512, 512, 0, 0, 1024}},
    {86, "A10|A40|A16|A2|A6000|A5500|A5000|A4500|A4000", {0, 4, 256, 512, 1024, 1024, 0, 0, 2048}},
    // Ada GPU Architecture; L40, L20, L40S and L4 data sheets
    {89, "GeForce RTX", {0, 4, 256, 256, 512, 512, 1024, 0, 2048}},
    {89, "L40|L20", {0, 4, 256, 256, 512, 512, 1024, 0, 1024}},
    {89, "L40S|L4|Ada Generation", {0, 4, 256, 512, 1024, 1024, 2048, 0, 2048}},
    // H100 Tensor Core GPU Architecture; H800 data sheet
    {90, "H100|H200|GH200", {0, 256, 256, 2048, 4096, 4096, 8192, 0, 8192}},
    {90, "H800", {0, 0, 256, 2048, 4096, 4096, 8192, 0, 8192}},
    // HGX H20 data sheet: 148 TFLOP/s in bfloat16, from 78 multiprocessors at 1.98 GHz
    {90, "H20", {0, 0, 256, 480, 960, 960, 1920, 0, 1920}},
    // Blackwell data sheet. cuBLAS emulates a float32 product with nine in bfloat16.
    {100, "B200|GB200", {0, 128, 256, 4096, 8192, 8192, 16384, 32768, 16384, 910}},
    // Blackwell Ultra data sheet: the B300 has 2,250 TFLOP/s in bfloat16, from 148 multiprocessors at 2.03 GHz
    {103, "B300", {0, 4, 256, 3740, 7480, 7480, 14960, 44880, 0, 831}},
    {103, "GB300", {0, 4, 256, 4096, 8192, 8192, 16384, 49152, 0, 910}},
    // RTX Blackwell GPU Architecture; RTX PRO Blackwell GPU Architecture
    {120, "GeForce RTX", {0, 4, 256, 256, 512, 512, 1024, 4096, 2048}},
    {120, "RTX PRO", {0, 4, 256, 512, 1024, 1024, 2048, 4096, 2048}},
    // DGX Spark data sheet
    {121, "GB10", {0, 0, 256, 0, 0, 0, 0, 4096}, 273e9},
};
// clang-format on

// Where all that we know of a capability have the same rates, or their size tells them apart.
std::string name_by_properties(const Gpu& gpu) {
  constexpr std::uint64_t kMultiprocessorsOfH20 = 78;
  if (gpu.capability == 90) return gpu.multiprocessors == kMultiprocessorsOfH20 ? "H20" : "H100";
  return "V100 A100 B200";
}

}  // namespace

const DeviceModel* model_of(const Gpu& gpu) {
  std::string words = " " + (gpu.name.empty() ? name_by_properties(gpu) : gpu.name) + " ";
  std::ranges::replace(words, '-', ' ');
  for (const DeviceModel& model : kModels) {
    std::vector<std::string> names;
    boost::split(names, model.names, [](char each) { return each == '|'; });
    const auto is_in_words = [&](const std::string& name) {
      return words.find(" " + name + " ") != std::string::npos;
    };
    if (model.capability == gpu.capability && std::ranges::any_of(names, is_in_words)) return &model;
  }
  return nullptr;
}

}  // namespace kernmark
