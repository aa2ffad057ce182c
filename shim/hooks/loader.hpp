// Questions to the dynamic loader. They take its lock, so they are for first calls only, and never
// under the session's lock. None leaves an error for dlerror() unless it says so.
#pragma once

#include <cstdint>
#include <string>

namespace kernmark {

using Dlsym = void* (*)(void*, const char*);

// What the program would call without the shim: another preload's, or glibc's.
Dlsym next_dlsym() noexcept;
int next_dlclose(void* handle) noexcept;

bool is_in_shim(const void* address) noexcept;

struct LoadedCode {
  std::uintptr_t begin;
  std::uintptr_t end;
  std::string file;  // empty for the executable and for generated code
  bool follows_shim;
  std::uintptr_t load_bias = 0;
};
LoadedCode code_at(const void* address);

// The path of a file in the shim's own folder.
std::string beside_shim(const char* name);

// These give null for a symbol that is missing, and never one of the shim's exports.
void* first_definition(const char* symbol) noexcept;  // null too if the shim's comes first
void* definition_after_shim(const char* symbol) noexcept;
void* definition_seen_from(const std::string& file, const char* symbol) noexcept;
// What the loader would have bound a call from `caller` to, had the shim not been there.
void* definition_for_caller(const LoadedCode& caller, const char* symbol);
// The driver is then kept loaded, so the result can be cached.
void* driver_definition(const char* symbol);

// Gives null, and leaves the error that a failed dlsym would.
void* fail_to_find(const char* symbol) noexcept;

}  // namespace kernmark
