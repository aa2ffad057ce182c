#include "shim/cupti/library.hpp"

#include <dlfcn.h>

#include <array>

namespace kernmark::recording {
namespace {

// glibc's own. Through the shim's, the recorder would take its own calls for another profiler's.
auto plain_dlsym() {
  static const auto found =
      reinterpret_cast<decltype(&dlsym)>(dlsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym"));
  return found ? found : dlsym;
}

template <class... Arguments>
bool ask_driver(const char* symbol, Arguments... arguments) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto ask = reinterpret_cast<int (*)(Arguments...)>(driver ? dlsym(driver, symbol) : nullptr);
  dlerror();
  return ask && ask(arguments...) == 0;
}

std::string uuid_of(CUdevice device) {
  CUuuid uuid{};
  if (!ask_driver("cuDeviceGetUuid_v2", &uuid, device)) return {};
  std::string text;
  for (const unsigned char byte : uuid.bytes) {
    for (const std::size_t dash : {8, 13, 18, 23}) text.append(text.size() == dash ? 1 : 0, '-');
    for (const unsigned digit : {byte / 16U, byte % 16U}) text += "0123456789abcdef"[digit];
  }
  return text;
}

}  // namespace

std::optional<Cupti> Cupti::load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  bool is_whole = library != nullptr;
  Cupti cupti{library};
#define KERNMARK_FIND(member, symbol) \
  is_whole =                          \
      is_whole && (cupti.member = reinterpret_cast<decltype(&symbol)>(plain_dlsym()(library, #symbol)));
  KERNMARK_CUPTI_FUNCTIONS(KERNMARK_FIND)
  if (is_whole) return cupti;
  dlerror();
  return std::nullopt;
}

std::string Cupti::name_of(CUptiResult result) const {
  const char* name = nullptr;
  describe_result(result, &name);
  return name ? name : "error " + std::to_string(result);
}

std::optional<std::uint64_t> Cupti::timestamp() const {
  const auto ask = reinterpret_cast<decltype(&cuptiGetTimestamp)>(plain_dlsym()(handle, "cuptiGetTimestamp"));
  dlerror();
  std::uint64_t time = 0;
  return ask && ask(&time) == CUPTI_SUCCESS ? std::optional(time) : std::nullopt;
}

int driver_release() {
  int version = 0;
  return (ask_driver("cuDriverGetVersion", &version) ? version : CUDA_VERSION) / 1000;
}

Gpu describe_gpu(std::uint32_t device) {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    ask_driver("cuDeviceGetAttribute", &value, which, static_cast<CUdevice>(device));
    return static_cast<std::uint64_t>(value);
  };
  std::array<char, 256> name{};
  ask_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1),
             static_cast<CUdevice>(device));
  // Clocks are in kHz, and the memory moves data twice in each cycle.
  return {10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          1000 * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          2000 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
              attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
          name.data(),
          uuid_of(static_cast<CUdevice>(device))};
}

}  // namespace kernmark::recording
