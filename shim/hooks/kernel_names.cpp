#include "shim/hooks/kernel_names.hpp"

#include <unordered_map>
#include <unordered_set>

#include "core/base/guarded.hpp"
#include "core/map/image_id.hpp"
#include "shim/hooks/driver_function.hpp"
#include "shim/session/session.hpp"

namespace kernmark {
namespace {

struct Noted {
  std::string name;
  HandleKind kind = HandleKind::function;
  const void* owner = nullptr;
};

struct Notes {
  std::unordered_map<const void*, Noted> by_handle;
  std::unordered_map<const void*, std::unordered_set<const void*>> by_owner;

  std::unordered_map<const void*, std::string> images;  // by owner

  void add(const void* handle, Noted noted) {
    Noted& entry = by_handle[handle];
    if (entry.owner && entry.owner != noted.owner) by_owner[entry.owner].erase(handle);
    // The handle was freed in a way that no hook saw.
    if (entry.owner && entry.name != noted.name) invalidate_thread_caches();
    by_owner[noted.owner].insert(handle);
    entry = std::move(noted);
  }
};

// Needs the session's lock. Never destroyed: modules are unloaded from exit handlers.
Notes& notes() {
  static auto* const instance = new Notes;
  return *instance;
}

constinit DriverFunction<const char**, const void*> function_name{"cuFuncGetName"};
constinit DriverFunction<const char**, const void*> kernel_name{"cuKernelGetName"};

}  // namespace

void note_kernel(const void* handle, HandleKind kind, const void* owner, const char* name) noexcept {
  guarded([&] {
    const auto lock = lock_session();
    notes().add(handle, {name, kind, owner});
  });
}

void note_function_of_kernel(const void* function, const void* kernel) noexcept {
  guarded([&] {
    const auto lock = lock_session();
    const auto known = notes().by_handle.find(kernel);
    if (known == notes().by_handle.end()) return;
    notes().add(function, {known->second.name, HandleKind::function, known->second.owner});
  });
}

void note_module(const void* module, const void* image) noexcept {
  guarded([&] {
    std::string id = image_id(image);
    const auto lock = lock_session();
    notes().images[module] = std::move(id);
  });
}

void forget_kernels_of(const void* owner) noexcept {
  guarded([&] {
    const auto lock = lock_session();
    notes().images.erase(owner);
    const auto owned = notes().by_owner.extract(owner);
    if (!owned) return;
    for (const void* handle : owned.mapped()) notes().by_handle.erase(handle);
  });
}

std::optional<KernelIdentity> ask_driver_for_name(const void* handle, const void* /*unused*/) {
  Noted noted;
  std::string image;
  {
    const auto lock = lock_session();
    if (const auto known = notes().by_handle.find(handle); known != notes().by_handle.end())
      noted = known->second;
    if (const auto known = notes().images.find(noted.owner); known != notes().images.end())
      image = known->second;
  }
  // The driver's word wins: a note may be older than the handle's present use.
  auto& likely = noted.kind == HandleKind::kernel ? kernel_name : function_name;
  auto& other = noted.kind == HandleKind::kernel ? function_name : kernel_name;
  const char* name = nullptr;
  if ((likely(&name, handle) || other(&name, handle)) && name) {
    if (noted.name != name) return KernelIdentity{name};
  }
  return KernelIdentity{noted.name, image};
}

std::optional<KernelIdentity> name_if_noted(const void* pointer) {
  auto lock = lock_session();
  if (!notes().by_handle.contains(pointer)) return std::nullopt;
  lock.unlock();
  return ask_driver_for_name(pointer, nullptr);
}

}  // namespace kernmark
