// The hooks on the loader. Their rules:
// - dlsym is called before constructors, from inside allocators and by sanitizers that are starting.
//   For a name that is not hooked it may not allocate, lock or run instrumented code.
// - RTLD_NEXT and RTLD_DEFAULT depend on the caller's address, so the real dlsym is reached by a jump.
// - dlopen is left alone: a wrapper would hide the caller's run path.
#include <dlfcn.h>

#include "core/base/guarded.hpp"
#include "shim/hooks/assembly.hpp"
#include "shim/hooks/loader.hpp"
#include "shim/hooks/recorder.hpp"
#include "shim/hooks/static_runtime.hpp"
#include "shim/hooks/table.hpp"
#include "shim/session/session.hpp"

namespace kernmark {
namespace {

bool is_pseudo_handle(void* handle) { return handle == RTLD_DEFAULT || handle == RTLD_NEXT; }

void* look_up_in_library(void* handle, const char* symbol) {
  void* found = next_dlsym()(handle, symbol);
  if (!found) return nullptr;
  if (!is_in_shim(found)) return wrap(*find_hook(symbol), found);
  // The program's own handle leads to the shim's export, whether or not anything stands behind it.
  return definition_after_shim(symbol) ? found : fail_to_find(symbol);
}

// The global scope has the shim's export alone, but the caller may link a driver of its own.
void* look_up_near_caller(void* /*handle*/, const char* symbol) {
  const void* caller = __builtin_return_address(0);
  void* found = nullptr;
  guarded([&] { found = definition_seen_from(code_at(caller).file, symbol); });
  return found ? wrap(*find_hook(symbol), found) : fail_to_find(symbol);
}

[[gnu::noinline]] Dlsym route_hooked(void* handle, const char* symbol, const void* caller) noexcept {
  if (std::string_view(symbol).starts_with("cuGetProcAddress")) redirect_static_runtime_at(caller);
  if (!is_pseudo_handle(handle)) return look_up_in_library;
  bool would_find_only_the_shim = false;
  guarded([&] {
    if (definition_after_shim(symbol)) return;
    would_find_only_the_shim =
        handle == RTLD_NEXT ? !code_at(caller).follows_shim : !first_definition(symbol);
  });
  return would_find_only_the_shim ? look_up_near_caller : next_dlsym();
}

// The driver refuses a second copy of CUPTI, even after the first is finalised. So a profiler that brings
// its own is given the functions of the recorder's.
void* look_up_in_recorders_cupti(void* handle, const char* symbol) {
  void* library = recorders_cupti();
  if (!next_dlsym()(handle, symbol)) return nullptr;
  if (!next_dlsym()(library, symbol)) library = handle;
  return find_hook(symbol) ? look_up_in_library(library, symbol) : next_dlsym()(library, symbol);
}

KERNMARK_BEFORE_SANITIZERS bool is_cupti_name(const char* name) noexcept {
  return name[0] == 'c' && name[1] == 'u' && name[2] == 'p' && name[3] == 't' && name[4] == 'i';
}

}  // namespace

extern "C" [[gnu::used]] KERNMARK_BEFORE_SANITIZERS Dlsym route_dlsym(void* handle, const char* symbol,
                                                                      const void* caller) noexcept {
  if (symbol && is_cupti_name(symbol) && !is_pseudo_handle(handle) && recorders_cupti())
    return look_up_in_recorders_cupti;
  return symbol && find_hook(symbol) ? route_hooked(handle, symbol, caller) : next_dlsym();
}

KERNMARK_EXPORT_ROUTED("dlsym", "route_dlsym")

// Another library may be loaded where this one was, with other kernels and another runtime.
extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  const int result = next_dlclose(handle);
  invalidate_linked_targets();
  invalidate_thread_caches();
  return result;
}

}  // namespace kernmark
