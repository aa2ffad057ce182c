// A stand-in for NVML, with an idle GPU and then the stand-in driver's. KERNMARK_TEST_CLOCK gives that one's
// clock in MHz, and the reasons for it.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

unsigned long setting(bool wants_reasons) {
  char* rest = nullptr;
  const char* text = std::getenv("KERNMARK_TEST_CLOCK");
  const unsigned long mhz = std::strtoul(text ? text : "1980", &rest, 0);
  return wants_reasons ? std::strtoul(rest, nullptr, 0) : mhz;
}

int give_text(char* text, unsigned room, const char* value) {
  return std::snprintf(text, room, "%s", value) < 0 ? 1 : 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned room) { return give_text(text, room, "580.1"); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, std::uintptr_t* device) {
  return (*device = index) < 2 ? 0 : 2;
}
int nvmlDeviceGetName(std::uintptr_t, char* text, unsigned room) {
  return give_text(text, room, "NVIDIA H100");
}
int nvmlDeviceGetUUID(std::uintptr_t device, char* text, unsigned room) {
  return give_text(text, room, device == 0 ? "GPU-0" : "GPU-f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff");
}
int nvmlDeviceGetCurrentClocksThrottleReasons(std::uintptr_t device, std::uint64_t* reasons) {
  *reasons = device == 0 ? 1 : setting(true);
  return 0;
}
int nvmlDeviceGetClockInfo(std::uintptr_t, int clock, unsigned* mhz) {
  *mhz = clock == 1 ? static_cast<unsigned>(setting(false)) : 2619;
  return 0;
}
int nvmlDeviceGetPowerUsage(std::uintptr_t, unsigned* milliwatts) {
  *milliwatts = 690'000;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
