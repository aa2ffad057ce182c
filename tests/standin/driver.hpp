// A stand-in for libcuda that runs nothing. It copies the habits that matter to the shim: handles are
// reused at once, CUkernel and CUfunction differ, and each variant of a function has its own address.
//
// It does not include cuda.h, whose macros would rename its functions.
#pragma once

#include <array>
#include <cstdint>

namespace standin {

enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kInvalidHandle = 400,
  kNotFound = 500,
  kLaunchFailed = 719
};

// What a CUfunction or a CUkernel points to.
struct Kernel {
  const void* owner = nullptr;  // null while the handle is free
  bool is_library_kernel = false;
  std::array<char, 512> name{};
};

struct LaunchConfig {
  std::array<unsigned, 7> shape;
  void* stream;
};

// A kernel whose name starts with "fail" is refused.
Result launch(const char* entry, const Kernel* kernel, void* stream);

// Makes a node if the stream is being captured, and tells whether it was. A null kernel is a fill.
bool capture(void* stream, const Kernel* kernel);

// What the stand-in CUPTI is told.
struct Observer {
  // There is no result at the entry. `launched` is a kernel or an executable.
  void (*call)(const char* name, const Result* result, const void* launched);
  void (*work)(const Kernel* kernel, std::uint64_t node);
  void (*node)(std::uint64_t node, std::uint64_t original);
  void (*synchronise)();
};
// False if another is there already.
extern "C" bool standinObserve(const Observer* observer);  // NOLINT(readability-identifier-naming)
const Observer& observer();

template <class Call>
Result observed(const char* name, Call call, const void* launched = nullptr) {
  const Observer& watching = observer();
  watching.call(name, nullptr, launched);
  const Result result = call();
  watching.call(name, &result, launched);
  return result;
}

}  // namespace standin
