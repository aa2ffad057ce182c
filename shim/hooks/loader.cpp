#include "shim/hooks/loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "core/base/loaded_objects.hpp"
#include "shim/hooks/assembly.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker defines these.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char __etext[];
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace kernmark {
namespace {

// The version that dlsym has had since glibc's first release for the processor.
#if defined(__x86_64__)
constexpr const char* kDlsymVersion = "GLIBC_2.2.5";
#else
constexpr const char* kDlsymVersion = "GLIBC_2.17";
#endif

// No guarded statics and no std::atomic here: an allocator may call dlsym from inside our first call,
// and a sanitizer before it can run instrumented code.
KERNMARK_BEFORE_SANITIZERS Dlsym glibc_dlsym() noexcept {
  static Dlsym cached = nullptr;
  Dlsym found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (found) return found;
  found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kDlsymVersion));
  // Where dlsym lives in a libdl that was loaded before the shim.
  if (!found) found = reinterpret_cast<Dlsym>(dlvsym(RTLD_DEFAULT, "dlsym", kDlsymVersion));
  __atomic_store_n(&cached, found, __ATOMIC_RELAXED);
  return found;
}

void* unless_ours(void* found) noexcept {
  if (!found) dlerror();
  return is_in_shim(found) ? nullptr : found;
}

// A library that is loaded already; this never loads one.
class Library {
 public:
  explicit Library(const std::string& file) noexcept
      : handle_(file.empty() ? nullptr : dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    if (!handle_) dlerror();
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (handle_) next_dlclose(handle_);
  }

  void* handle() const { return handle_; }
  void* find(const char* symbol) const {
    return handle_ ? unless_ours(glibc_dlsym()(handle_, symbol)) : nullptr;
  }
  void keep_loaded() { handle_ = nullptr; }

 private:
  void* handle_;
};

// NVIDIA's libraries version their symbols by major release, which is how two can share a process.
const char* runtime_version_of(void* handle, const char* symbol, const void* definition) {
  for (const char* version : {"libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13", "libcudart.so.14",
                              "libcublas.so.11", "libcublas.so.12", "libcublas.so.13", "libcublasLt.so.11",
                              "libcublasLt.so.12", "libcublasLt.so.13", "libcudnn.so.8", "libcudnn.so.9"}) {
    if (unless_ours(dlvsym(handle, symbol, version)) == definition) return version;
  }
  return nullptr;
}

}  // namespace

KERNMARK_BEFORE_SANITIZERS Dlsym next_dlsym() noexcept {
  static Dlsym cached = nullptr;
  Dlsym found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (found) return found;
  found = reinterpret_cast<Dlsym>(glibc_dlsym()(RTLD_NEXT, "dlsym"));
  if (!found) found = glibc_dlsym();
  __atomic_store_n(&cached, found, __ATOMIC_RELAXED);
  return found;
}

int next_dlclose(void* handle) noexcept {
  void* next = glibc_dlsym()(RTLD_NEXT, "dlclose");
  if (!next) next = dlvsym(RTLD_DEFAULT, "dlclose", kDlsymVersion);
  return reinterpret_cast<int (*)(void*)>(next)(handle);
}

bool is_in_shim(const void* address) noexcept {
  const auto value = reinterpret_cast<std::uintptr_t>(address);
  return value >= reinterpret_cast<std::uintptr_t>(__ehdr_start) &&
         value < reinterpret_cast<std::uintptr_t>(__etext);
}

LoadedCode code_at(const void* address) {
  constexpr std::uintptr_t kPage = 4096;
  const auto value = reinterpret_cast<std::uintptr_t>(address);
  LoadedCode code{value - value % kPage, value - value % kPage + kPage, {}, false};
  bool shim_seen = false;
  for_each_loaded_object([&](const dl_phdr_info& object) {
    for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      const std::uintptr_t begin = object.dlpi_addr + segment.p_vaddr;
      if (segment.p_type != PT_LOAD) continue;
      if (value >= begin && value < begin + segment.p_memsz) {
        code = {begin, begin + segment.p_memsz, object.dlpi_name, shim_seen, object.dlpi_addr};
        return false;
      }
      shim_seen = shim_seen || begin == reinterpret_cast<std::uintptr_t>(__ehdr_start);
    }
    return true;
  });
  return code;
}

std::string beside_shim(const char* name) {
  // The shim may have been preloaded by way of a link.
  const std::unique_ptr<char, decltype(&std::free)> real{
      realpath(code_at(__ehdr_start).file.c_str(), nullptr), &std::free};
  const std::string shim = real ? real.get() : "";
  return shim.substr(0, shim.rfind('/') + 1) + name;
}

void* first_definition(const char* symbol) noexcept {
  return unless_ours(glibc_dlsym()(RTLD_DEFAULT, symbol));
}

void* definition_after_shim(const char* symbol) noexcept {
  return unless_ours(glibc_dlsym()(RTLD_NEXT, symbol));
}

void* definition_seen_from(const std::string& file, const char* symbol) noexcept {
  return Library(file).find(symbol);
}

void* definition_for_caller(const LoadedCode& caller, const char* symbol) {
  const Library library(caller.file);
  void* global = definition_after_shim(symbol);
  void* local = library.find(symbol);
  if (global && local && global != local) {
    const char* wanted = runtime_version_of(library.handle(), symbol, local);
    const char* offered = runtime_version_of(RTLD_NEXT, symbol, global);
    if (wanted && offered && wanted != offered) {
      void* same_release = unless_ours(dlvsym(RTLD_NEXT, symbol, wanted));
      return same_release ? same_release : local;
    }
  }
  if (global || local) return global ? global : local;
  // The caller came by a tail call, or counts on a library that its own user links.
  for (const std::string& file : loaded_files()) {
    if (void* found = definition_seen_from(file, symbol)) return found;
  }
  return nullptr;
}

void* driver_definition(const char* symbol) {
  for (const char* name : {"libcuda.so.1", "libcuda.so"}) {
    Library driver(name);
    if (void* found = driver.find(symbol)) {
      driver.keep_loaded();
      return found;
    }
  }
  return definition_after_shim(symbol);
}

void* fail_to_find(const char* symbol) noexcept { return glibc_dlsym()(RTLD_NEXT, symbol); }

}  // namespace kernmark
