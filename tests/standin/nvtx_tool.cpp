// An NVTX tool that writes every call to the journal. Without a journal it does next to nothing.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <string>

#include "journal.hpp"

namespace {

using standin::record;

const bool keeps_journal = std::getenv("KERNMARK_TEST_JOURNAL") != nullptr;

// A handle is a copy of its text.
template <class Handle>
Handle handle_for(const char* text) {
  return reinterpret_cast<Handle>(strdup(text));
}
const char* text_of(const void* handle) { return handle ? static_cast<const char*>(handle) : ""; }

nvtxDomainHandle_t create_domain(const char* name) {
  record("domain", "", name);
  return handle_for<nvtxDomainHandle_t>(name);
}

nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char* text) {
  record("string", text_of(domain), text);
  return handle_for<nvtxStringHandle_t>(text);
}

void name_category(nvtxDomainHandle_t /*domain*/, std::uint32_t category, const char* name) {
  record("category", std::to_string(category).c_str(), name);
}

void record_event(const char* event, nvtxDomainHandle_t domain, const nvtxEventAttributes_t& attributes) {
  const bool is_registered = attributes.messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  const bool has_count = attributes.payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  std::array<char, 128> details{};
  std::snprintf(details.data(), details.size(), "%s,%u,%u,%lld,%d", text_of(domain), attributes.category,
                attributes.color, has_count ? static_cast<long long>(attributes.payload.ullValue) : -1LL,
                static_cast<int>(is_registered));
  record(event, details.data(),
         is_registered ? text_of(attributes.message.registered) : attributes.message.ascii);
}

// Like nsys, these give -1; and they spoil errno, as any tool may.
int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes) {
  if (!keeps_journal) return -1;
  record_event("push", domain, *attributes);
  errno = EDOM;
  return -1;
}

int pop(nvtxDomainHandle_t domain) {
  if (!keeps_journal) return -1;
  record("pop", text_of(domain));
  errno = EDOM;
  return -1;
}

int push_text(const char* text) {
  const nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_ASCII, .message = {.ascii = text}};
  return push(nullptr, &attributes);
}

void mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes) {
  if (keeps_journal) record_event("mark", domain, *attributes);
}

// Only steps are such ranges, so the step's number serves as the id.
nvtxRangeId_t start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes) {
  if (keeps_journal) record_event("start", domain, *attributes);
  return attributes->payload.ullValue;
}

void end(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
  if (keeps_journal) record("end", text_of(domain), std::to_string(id).c_str());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) return 0;
  const auto install = [&](int id, auto* function) {
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  install(NVTX_CBID_CORE2_DomainCreateA, create_domain);
  install(NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  install(NVTX_CBID_CORE2_DomainNameCategoryA, name_category);
  install(NVTX_CBID_CORE2_DomainRangePushEx, push);
  install(NVTX_CBID_CORE2_DomainRangePop, pop);
  install(NVTX_CBID_CORE2_DomainMarkEx, mark);
  install(NVTX_CBID_CORE2_DomainRangeStartEx, start);
  install(NVTX_CBID_CORE2_DomainRangeEnd, end);
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  install(NVTX_CBID_CORE_RangePushA, push_text);
  install(
      NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });
  return 1;
}
