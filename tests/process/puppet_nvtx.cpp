// The application's own ranges: range=NAME { ... }, domain=NAME { ... }, wide { ... }, begin=NAME ... end
#include <nvtx3/nvToolsExt.h>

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

}  // namespace

Commands nvtx_commands() {
  return {
      {"range", [](Text name, Words block) { in_range(nullptr, name, block); }},
      {"domain", [](Text name, Words block) { in_range(nvtxDomainCreateA(name.c_str()), name, block); }},
      {"wide", in_wide_range},
      {"begin", [](Text name, Words) { begun = nvtxRangeStartA(name.c_str()); }},
      {"end", [](Text, Words) { nvtxRangeEnd(begun); }},
  };
}

}  // namespace puppet
