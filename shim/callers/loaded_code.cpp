#include "shim/callers/loaded_code.hpp"

#include <link.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>

#include "core/base/loaded_objects.hpp"
#include "core/symbols/object_file.hpp"

namespace kernmark::callers {
namespace {

constinit std::mutex mutex;

[[gnu::constructor]] void prepare_for_fork() {
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
}

// The address is that of a running function, so its object cannot be unloaded while this is in use.
struct LoadedObject {
  std::string path;
  std::uintptr_t bias;
  std::span<const ElfW(Phdr)> segments;

  bool holds(std::uintptr_t address) const {
    return std::ranges::any_of(segments, [&](const auto& segment) {
      return segment.p_type == PT_LOAD && address - bias - segment.p_vaddr < segment.p_memsz;
    });
  }
  bool has_note(std::string_view bytes) const {
    return std::ranges::any_of(segments, [&](const auto& segment) {
      const auto* start =
          reinterpret_cast<const char*>(bias + segment.p_vaddr);  // NOLINT(performance-no-int-to-ptr)
      return segment.p_type == PT_NOTE && holds(bias + segment.p_vaddr) &&
             std::string_view(start, segment.p_memsz).find(bytes) != std::string_view::npos;
    });
  }
};

std::optional<LoadedObject> object_at(std::uintptr_t address) {
  std::optional<dl_phdr_info> found;
  for_each_loaded_object([&](const dl_phdr_info& object) {
    if (LoadedObject{{}, object.dlpi_addr, {object.dlpi_phdr, object.dlpi_phnum}}.holds(address))
      found = object;
    return !found;
  });
  if (!found) return std::nullopt;
  return LoadedObject{*found->dlpi_name != '\0' ? found->dlpi_name : "/proc/self/exe",
                      found->dlpi_addr,
                      {found->dlpi_phdr, found->dlpi_phnum}};
}

struct OpenFile {
  std::unique_ptr<ObjectFile> file;
  Dwarf_CFI* tables = nullptr;
  std::string path;
};

// Needs the lock. Null if the file is gone, or was built again after it was loaded.
const OpenFile* file_of(const LoadedObject& object) {
  using Identity = std::tuple<dev_t, ino_t, time_t, long>;
  static auto* const files = new std::map<Identity, OpenFile>;
  struct stat status {};
  if (stat(object.path.c_str(), &status) != 0) return nullptr;
  const auto [entry, is_new] =
      files->try_emplace({status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
  OpenFile& open = entry->second;
  if (is_new && (open.file = ObjectFile::open(object.path))) {
    open.tables = dwarf_getcfi_elf(open.file->elf());
    std::error_code gone;
    open.path = std::filesystem::canonical(object.path, gone);
    if (gone) open.path = object.path;
  }
  if (!open.file) return nullptr;
  return open.file->build_id_bytes().empty() || object.has_note(open.file->build_id_bytes()) ? &open
                                                                                             : nullptr;
}

template <class Answer, class Ask>
Answer ask_file_at(std::uintptr_t address, Ask ask) {
  const std::optional<LoadedObject> object = object_at(address);
  if (!object) return {};
  const std::lock_guard lock(mutex);
  const OpenFile* open = file_of(*object);
  return open ? Answer(ask(*open, address - object->bias)) : Answer();
}

}  // namespace

UnwindRule rule_at(std::uintptr_t address) {
  return ask_file_at<UnwindRule>(
      address, [](const OpenFile& open, std::uint64_t offset) { return UnwindRule(open.tables, offset); });
}

std::optional<StackEntry> entry_at(std::uintptr_t address) {
  return ask_file_at<std::optional<StackEntry>>(address, [](const OpenFile& open, std::uint64_t offset) {
    return StackEntry{.object = open.path, .build_id = open.file->build_id(), .offset = offset};
  });
}

std::string function_at(std::uintptr_t address) {
  return ask_file_at<std::string>(
      address, [](const OpenFile& open, std::uint64_t offset) { return open.file->function_at(offset); });
}

std::string_view bytes_at(std::uintptr_t address, std::size_t size, std::uintptr_t in_object) {
  const std::optional<LoadedObject> object = object_at(in_object);
  if (!object) return {};
  const auto holds_them = [&](const auto& segment) {
    const std::uintptr_t offset = address - object->bias - segment.p_vaddr;
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && offset < segment.p_memsz &&
           size <= segment.p_memsz - offset;
  };
  if (std::ranges::none_of(object->segments, holds_them)) return {};
  return {reinterpret_cast<const char*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

bool are_in_one_object(std::uintptr_t a, std::uintptr_t b) {
  const std::optional<LoadedObject> object = object_at(a);
  return object && object->holds(b);
}

}  // namespace kernmark::callers
