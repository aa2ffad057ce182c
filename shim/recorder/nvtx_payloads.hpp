// NVTX's payload extension, as far as it names ranges. Its binary interface is declared here because the
// headers of CUDA before 12.5 lack it, and a program may bring a newer NVTX than kernmark was built with.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace kernmark::recording {

// nvtxExtModuleSegment_t and nvtxExtModuleInfo_t.
struct ExtensionSegment {
  std::size_t id;
  std::size_t slot_count;
  std::intptr_t* slots;
};
struct ExtensionModule {
  std::uint16_t nvtx_version, size, id, compatibility;
  std::size_t segment_count;
  ExtensionSegment* segments;
};

inline constexpr std::uint16_t kPayloadModule = 2;
enum class PayloadSlot : std::uint8_t { register_schema = 0, push = 3, pop, start, end, is_domain_enabled };
// NVTX_PAYLOAD_TYPE_EXT: an ordinary event carries payloads.
inline constexpr auto kExtendedPayload = static_cast<std::int32_t>(0xDFBD0009);

// nvtxPayloadSchemaEntry_t, nvtxPayloadSchemaAttr_t and nvtxPayloadData_t.
struct PayloadEntry {
  std::uint64_t flags, type;
  const char *name, *description;
  std::uint64_t length, offset;
  const void *semantics, *reserved;
};
struct PayloadSchema {
  std::uint64_t fields;
  const char* name;
  std::uint64_t type, flags;
  const PayloadEntry* entries;
  std::size_t entry_count, size, packing;
  std::uint64_t id;
};
struct PayloadData {
  std::uint64_t schema;
  std::size_t size;
  const void* bytes;
};
using Payloads = std::span<const PayloadData>;

// Gives the schema's id, or 0.
std::uint64_t register_schema(const void* domain, const PayloadSchema* schema);

// The entry that a schema marks as the event's message. Empty if there is none, or its place is not known.
std::string message_in(const void* domain, Payloads payloads);

}  // namespace kernmark::recording
