// The application's own ranges: range=NAME { ... }, domain=NAME { ... }, wide { ... }, begin=NAME ... end
// and payload=WAY { ... }, which names a range WAY through the payload extension.
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <array>

#include "puppet.hpp"

namespace puppet {
namespace {

using Text = const std::string&;

nvtxRangeId_t begun = 0;

void in_range(nvtxDomainHandle_t domain, Text name, Words block) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name.c_str();
  nvtxDomainRangePushEx(domain, &attributes);
  run(block);
  nvtxDomainRangePop(domain);
}

void in_wide_range(Text /*unused*/, Words block) {
  nvtxRangePushW(L"\u00e9");
  run(block);
  nvtxRangePop();
}

#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE
void in_payload_range(Text way, Words block) {
  const struct {
    std::uint8_t rank;
    const char* name;
  } facts{3, way.c_str()};
  const std::array<nvtxPayloadSchemaEntry_t, 2> entries{
      {{.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT8},
       {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING}}};
  const nvtxPayloadSchemaAttr_t schema{
      .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE,
      .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
      .entries = entries.data(),
      .numEntries = entries.size(),
      .payloadStaticSize = sizeof facts};
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  const nvtxPayloadData_t data{nvtxPayloadSchemaRegister(domain, &schema), sizeof facts, &facts};
  nvtxEventAttributes_t attributes{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};

  if (way == "started") {
    const nvtxRangeId_t range = nvtxRangeStartPayload(domain, &data, 1);
    run(block);
    return nvtxRangeEndPayload(domain, range, &data, 1);
  }
  if (way == "pushed") {
    nvtxRangePushPayload(domain, &data, 1);
  } else if (way == "attached") {
    attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    attributes.reserved0 = 1;
    attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
    nvtxDomainRangePushEx(domain, &attributes);
  } else {
    // NCCL pushes a plain range, and pops it with a payload.
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = way.c_str();
    nvtxDomainRangePushEx(domain, &attributes);
  }
  run(block);
  nvtxRangePopPayload(domain, &data, 1);
}
#endif

}  // namespace

Commands nvtx_commands() {
  return {
      {"range", [](Text name, Words block) { in_range(nullptr, name, block); }},
      {"domain", [](Text name, Words block) { in_range(nvtxDomainCreateA(name.c_str()), name, block); }},
      {"wide", in_wide_range},
      {"push", [](Text name, Words) { nvtxRangePushA(name.c_str()); }},
      {"begin", [](Text name, Words) { begun = nvtxRangeStartA(name.c_str()); }},
      {"end", [](Text, Words) { nvtxRangeEnd(begun); }},
#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE
      {"payload", in_payload_range},
#endif
  };
}

}  // namespace puppet
