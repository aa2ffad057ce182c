// What the shim asks of the recorder's library.
#pragma once

namespace kernmark::recording {

inline constexpr const char* kLibrary = "libkernmark_recorder.so";
// Where the files go. The recorder does nothing without it.
inline constexpr const char* kStemVariable = "KERNMARK_RECORDING";

struct Control {
  int (*start)();
  const char* (*stop)();
  const char* (*next_period)();
  // Someone is about to call this function of CUPTI's.
  void (*stand_aside)(const void* function);
};
inline constexpr const char* kControlSymbol = "kernmark_recorder_control";

}  // namespace kernmark::recording
