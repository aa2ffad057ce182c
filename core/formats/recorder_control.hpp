// What the shim and the recorder's library ask of each other.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace kernmark {

// A graph's capture needs all labels, whether or not anything is recorded.
enum class RecordingState : std::uint8_t { on, paused, capturing };

}  // namespace kernmark

namespace kernmark::recording {

inline constexpr const char* kLibrary = "libkernmark_recorder.so";
// Where the files go. The recorder does nothing without it.
inline constexpr const char* kStemVariable = "KERNMARK_RECORDING";
inline constexpr const char* kStartVariable = "KERNMARK_RECORDING_START";

struct Control {
  int (*start)();
  const char* (*stop)();
  const char* (*next_period)();
  // For cudaProfilerStart and cudaProfilerStop, which only a recorder that began paused obeys.
  void (*follow_program)(bool starts);
  // Someone is about to use CUPTI.
  void (*stand_aside)();
  // The handle of the CUPTI that the recorder has attached to the driver, or null.
  void* (*attached_cupti)();
};
inline constexpr const char* kControlSymbol = "kernmark_recorder_control";
// The shim's function that takes whether the recorder is recording now.
inline constexpr const char* kChangeSymbol = "kernmark_recorder_changed";
// The shim's function that makes the process save its recording however it ends.
inline constexpr const char* kGuardSymbol = "kernmark_guard_endings";

// The recorder also runs without the shim, and then this does nothing.
template <class... Arguments>
void call_shim(const char* symbol, Arguments... arguments) {
  const auto function = reinterpret_cast<void (*)(Arguments...)>(dlsym(RTLD_DEFAULT, symbol));
  function ? function(arguments...) : static_cast<void>(dlerror());
}

}  // namespace kernmark::recording
