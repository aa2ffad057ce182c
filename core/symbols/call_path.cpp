#include "core/symbols/call_path.hpp"

#include <fmt/format.h>

#include <span>
#include <utility>

#include "core/map/kernel_name.hpp"
#include "core/map/parser.hpp"
#include "core/symbols/function_names.hpp"

namespace kernmark {
namespace {

using Patterns = std::span<const std::string_view>;
using Entries = std::span<const StackEntry>;

// Of an object's file name.
constexpr std::string_view kHiddenObjects[] = {
    "libkernmark*", "libc.so*",    "libc-*",     "ld-linux*", "libpthread*", "libstdc++*",
    "libc++*",      "libgcc_s*",   "libgomp*",   "libomp*",   "libiomp*",    "libtbb*",
    "libffi*",      "lib?san.so*", "libpython*", "python",    "python3*",    "_ctypes.*"};
constexpr std::string_view kRuntimeObjects[] = {"libcuda.so*", "libcudart*", "libcupti*",
                                                "libToolsInjection*"};
constexpr std::string_view kLibraryObjects[] = {"libcublas*", "libcudnn*",    "libcudss*",    "libcufft*",
                                                "libcurand*", "libcusolver*", "libcusparse*", "libcutensor*",
                                                "libnccl*",   "libnpp*"};

// Of a function's short name. These also serve where the runtime or the library is linked in.
constexpr std::string_view kHiddenFunctions[] = {"std::*", "__gnu_cxx::*", "__libc_*",
                                                 "__nv_*", "start_thread", "execute_native_thread_routine"};
constexpr std::string_view kStubFunctions[] = {"*__device_stub_*"};
constexpr std::string_view kRuntimeFunctions[] = {"cudaLaunch*", "cudaMemcpy*",       "cudaMemset*",
                                                  "cudaMalloc*", "cudaGraph*",        "__cuda*",
                                                  "cudart::*",   "libcudart_static_*"};
constexpr std::string_view kLibraryNamespaces[] = {"thrust::*", "cub::*", "cutlass::*", "Kokkos::*",
                                                   "RAJA::*"};
// A capital follows each, as in cufftExecC2C.
constexpr std::string_view kLibraryPrefixes[] = {"cublas",   "cudnn",    "cudss",    "cufft", "curand",
                                                 "cusolver", "cusparse", "cutensor", "nccl"};

// Of a source file or an object, with its folder.
constexpr std::string_view kPackages[] = {"*/site-packages/*", "*/dist-packages/*"};
constexpr std::string_view kHiddenFiles[] = {"*/include/c++/*", "*/lib/python3.*", "*/lib64/python3.*",
                                             "<frozen *", "*/kernmark/live/*"};

bool fits(Patterns patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return fits_pattern(pattern, text); });
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string name_of(const StackEntry& entry) {
  if (entry.is_python()) return entry.function == "<module>" ? file_name(entry.file) : entry.function;
  if (entry.function.empty()) return fmt::format("{}+{:#x}", file_name(entry.object), entry.offset);
  std::string name = short_function_name(entry.function);
  // Debug information gives some inlined functions no more than their last name.
  if (name.find("::") != std::string::npos) return name;
  for (const std::string library : {"thrust", "cub"}) {
    if (fits_pattern("*/include/*" + library + "/*.*", entry.file))
      return fmt::format("{}::{}", library, name);
  }
  return name == "operator()" ? "lambda" : name;
}

// The empty string for a file that is not installed.
std::string package_of(const std::string& file) {
  if (!fits(kPackages, file)) return {};
  const std::size_t start = file.rfind("-packages/") + std::string_view("-packages/").size();
  return file.substr(start, file.find_first_of("/.", start) - start);
}

void add_caller(CallPath& path, const StackEntry& entry) {
  append_folded(path.callers, name_of(entry));
  path.file = entry.file;
  path.line = entry.line;
}

// The program is the code that is not installed. Where there is none but a launcher, it is the package that
// was started.
std::string programs_package(Entries entries) {
  std::string first;
  for (const StackEntry& entry : entries) {
    const std::string package = package_of(entry.file);
    const bool is_launcher = fits_pattern("*/bin/*", entry.file) && !entry.file.ends_with(".py");
    if (package.empty() && !is_launcher && !fits(kHiddenFiles, entry.file)) return {};
    if (first.empty()) first = package;
  }
  return first;
}

// Tells whether the innermost of them is the program's own.
bool add_python(CallPath& path, Entries entries) {
  const std::string own_package = programs_package(entries);
  bool is_in_package = false;
  bool has_entered_package = false;  // through a function that can stand for the call
  for (const StackEntry& entry : entries) {
    const std::string package = package_of(entry.file);
    if (package.empty() ? fits(kHiddenFiles, entry.file) : package == "kernmark") continue;
    if (package.empty() || package == own_package) {
      add_caller(path, entry);
      path.library_call.clear();
      is_in_package = has_entered_package = false;
    } else {
      // A decorator's wrapper has the function that was meant inside it.
      const bool is_wrapper = entry.function.find("<locals>") != std::string::npos;
      is_in_package = true;
      if (is_wrapper || std::exchange(has_entered_package, true)) continue;
      // `__call__` or a lambda, as in a launch of numba's or Triton's, says less than the kernel's own name.
      const char initial = entry.function[entry.function.rfind('.') + 1];
      if (initial != '_' && initial != '<') path.library_call = package + "." + entry.function;
    }
  }
  return !is_in_package;
}

// nvcc gives each kernel a host function of the same name. An overload that calls it is the program's own.
bool is_kernels_own(const StackEntry& entry, bool calls_stub, const std::string& kernel) {
  if (kernel.empty() || entry.function.empty()) return false;
  const auto last_name = [](const std::string& symbol) {
    const std::string name = short_function_name(symbol);
    return name.substr(name.rfind(':') + 1);
  };
  return entry.function == kernel || (calls_stub && last_name(entry.function) == last_name(kernel));
}

void add_native(CallPath& path, Entries entries, const std::string& kernel) {
  for (; !entries.empty(); entries = entries.subspan(1)) {
    const StackEntry& entry = entries[0];
    const CodeRole role = role_of(entry);
    if (role == CodeRole::hidden) continue;
    if (role == CodeRole::library)
      path.library_call = entry.function.empty() ? file_name(entry.object) : name_of(entry);
    if (role != CodeRole::program) return;
    const CodeRole next = entries.size() > 1 ? role_of(entries[1]) : CodeRole::runtime;
    if ((next == CodeRole::stub || next == CodeRole::runtime) &&
        is_kernels_own(entry, next == CodeRole::stub, kernel))
      return;
    add_caller(path, entry);
  }
}

}  // namespace

bool is_library_function(const std::string& name) {
  return fits(kLibraryNamespaces, name) ||
         std::ranges::any_of(kLibraryPrefixes, [&](std::string_view prefix) {
           return name.starts_with(prefix) && name[prefix.size()] >= 'A' && name[prefix.size()] <= 'Z';
         });
}

CodeRole role_of(const StackEntry& entry) {
  const std::string object = file_name(entry.object);
  if (fits(kRuntimeObjects, object)) return CodeRole::runtime;
  if (fits(kLibraryObjects, object)) return CodeRole::library;
  if (fits(kHiddenObjects, object) || fits(kPackages, entry.object)) return CodeRole::hidden;
  if (entry.function.empty()) return CodeRole::program;
  const std::string name = name_of(entry);
  if (fits(kStubFunctions, name)) return CodeRole::stub;
  if (fits(kRuntimeFunctions, name)) return CodeRole::runtime;
  if (is_library_function(name)) return CodeRole::library;
  return fits(kHiddenFunctions, name) || fits(kHiddenFiles, entry.file) ? CodeRole::hidden
                                                                        : CodeRole::program;
}

CallPath call_path(const CallStack& stack) {
  const Entries entries = stack.entries;
  const std::size_t in_python = std::ranges::find_if_not(entries, &StackEntry::is_python) - entries.begin();
  CallPath path;
  if (add_python(path, entries.first(in_python))) add_native(path, entries.subspan(in_python), stack.kernel);
  if (path.callers.size() > kMaxScopeDepth)
    path.callers.erase(path.callers.begin() + kMaxScopeDepth / 2, path.callers.end() - kMaxScopeDepth / 2);
  return path;
}

}  // namespace kernmark
