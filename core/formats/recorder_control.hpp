// What the shim asks of the recorder's library.
#pragma once

namespace kernmark::recording {

inline constexpr const char* kLibrary = "libkernmark_recorder.so";
// Where the files go. The recorder does nothing without it.
inline constexpr const char* kStemVariable = "KERNMARK_RECORDING";
inline constexpr const char* kStartVariable = "KERNMARK_RECORDING_START";

struct Control {
  int (*start)();
  const char* (*stop)();
  const char* (*next_period)();
  // Someone is about to use CUPTI.
  void (*stand_aside)();
  // The handle of the CUPTI that the recorder has attached to the driver, or null.
  void* (*attached_cupti)();
};
inline constexpr const char* kControlSymbol = "kernmark_recorder_control";

}  // namespace kernmark::recording
