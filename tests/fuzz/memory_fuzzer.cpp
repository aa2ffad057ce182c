// Any text is a memory profile that every format can show, or an error.
#include <sstream>

#include "analysis/views/memory_formats.hpp"

using namespace kernmark;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto pool = std::make_shared<TextPool>();
  std::vector<GpuMemory> all;
  try {
    MemoryProfile profile = decode_memory_profile({reinterpret_cast<const char*>(data), size}, *pool);
    for (DeviceMemory& device : profile.devices) all.push_back({std::move(device), pool, "process", 1, 1});
  } catch (const std::runtime_error&) {
    return 0;
  }
  if (all.empty()) return 0;
  std::ostringstream out;
  for (const auto print : {print_memory, print_memory_json, print_memory_html}) print(out, all);
  return 0;
}
