#include "shim/sinks/nvtx_sink.hpp"

#include <nvtx3/nvToolsExt.h>

// CUDA 12.5 and later. Without it, ranges carry no source line.
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#define KERNMARK_HAS_PAYLOADS
#endif

#include <algorithm>
#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "core/formats/colours.hpp"
#include "core/formats/nvtx_names.hpp"
#include "core/formats/range_attributes.hpp"
#include "shim/sinks/side_file.hpp"

namespace kernmark {
namespace {

std::atomic<nvtxDomainHandle_t> domain{nullptr};

// Two threads may both register a text; either handle serves.
nvtxStringHandle_t registered(nvtxDomainHandle_t in_domain, std::atomic<const void*>& cache,
                              const char* text) {
  const void* handle = cache.load(std::memory_order_acquire);
  if (!handle) {
    handle = nvtxDomainRegisterStringA(in_domain, text);
    cache.store(handle, std::memory_order_release);
  }
  return static_cast<nvtxStringHandle_t>(const_cast<void*>(handle));
}

nvtxEventAttributes_t event_named(nvtxStringHandle_t text) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = text;
  return attributes;
}

// For a text that does not come again, since a profiler keeps each registered one for good.
nvtxEventAttributes_t event_with_text(const char* text) {
  nvtxEventAttributes_t attributes = event_named(nullptr);
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = text;
  return attributes;
}

nvtxEventAttributes_t with_payload(nvtxEventAttributes_t attributes, std::uint64_t payload) {
  attributes.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  attributes.payload.ullValue = payload;
  return attributes;
}

nvtxEventAttributes_t range_named(nvtxStringHandle_t text, Level level, std::uint32_t colour,
                                  std::uint64_t payload) {
  nvtxEventAttributes_t attributes = event_named(text);
  attributes.payloadType = payload != 0 ? NVTX_PAYLOAD_TYPE_UNSIGNED_INT64 : NVTX_PAYLOAD_UNKNOWN;
  attributes.payload.ullValue = payload;
  attributes.category = static_cast<std::uint32_t>(level);
  attributes.colorType = NVTX_COLOR_ARGB;
  attributes.color = colour;
  return attributes;
}

std::uint64_t source_schema = 0;  // written before `domain`; 0 if sources are not sent

#ifdef KERNMARK_HAS_PAYLOADS
void register_source_schema(nvtxDomainHandle_t in_domain) {
  const nvtxPayloadSchemaEntry_t entry{.flags = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED,
                                       .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING,
                                       .name = "source"};
  nvtxPayloadSchemaAttr_t schema{};
  // The fields "type", "entries" and "numEntries", whose macros differ between releases.
  schema.fieldMask = 1U << 2U | 1U << 4U | 1U << 5U;
  schema.type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC;
  schema.entries = &entry;
  schema.numEntries = 1;
  const std::uint64_t id = nvtxPayloadSchemaRegister(in_domain, &schema);
  source_schema = id == UINT64_MAX ? 0 : id;
}

// Nsight shows the payload in the range's tooltip.
void push_with_source(nvtxDomainHandle_t in_domain, nvtxEventAttributes_t attributes, const Text& source) {
  // The tooltip is HTML, which would swallow a file name such as <stdin>.
  std::array<char, 256> text;
  const std::string_view tail =
      source.view.substr(source.view.size() - std::min(source.view.size(), text.size() - 1));
  *std::transform(tail.begin(), tail.end(), text.begin(), [](char c) {
    return c == '<' ? '(' : c == '>' ? ')' : c;
  }) = '\0';
  const nvtxPayloadData_t payload{source_schema, tail.size() + 1, text.data()};
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.reserved0 = 1;
  attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&payload);
  nvtxDomainRangePushEx(in_domain, &attributes);
}
#else
void register_source_schema(nvtxDomainHandle_t) {}
void push_with_source(nvtxDomainHandle_t in_domain, nvtxEventAttributes_t attributes, const Text&) {
  nvtxDomainRangePushEx(in_domain, &attributes);
}
#endif

void publish(const std::string& text) {
  if (nvtxDomainHandle_t in_domain = domain.load(std::memory_order_acquire))
    nvtxDomainRegisterStringA(in_domain, text.c_str());
}

// `handle` keeps the registered name.
void mark_with_payload(nvtxDomainHandle_t in_domain, std::atomic<const void*>& handle, const char* name,
                       std::uint64_t payload) {
  const nvtxEventAttributes_t attributes =
      with_payload(event_named(registered(in_domain, handle, name)), payload);
  nvtxDomainMarkEx(in_domain, &attributes);
}

void mark_clock(std::int64_t time) {
  static constinit std::atomic<const void*> text{nullptr};
  mark_with_payload(domain.load(std::memory_order_acquire), text, kClockMark.data(),
                    static_cast<std::uint64_t>(time));
}

// What the open ranges do not say of a call.
Context without_ranges(const Context& context) {
  if (context.origin == Origin::wait) return {.site = context.site, .origin = Origin::wait};
  // An op's site shows that it is one.
  return {.workload = context.workload,
          .stack = context.stack,
          .node_table = context.node_table,
          .origin = context.site != 0 ? Origin::launch : context.origin};
}

// A thread has this only where a tool listens.
class NvtxThread final : public ThreadSink {
 public:
  NvtxThread(nvtxDomainHandle_t its_domain, bool (*is_new_id)(std::uint64_t))
      : domain_(its_domain), is_new_id_(is_new_id) {
    choose_colours(nullptr);
  }

  // Nearly every range takes the short way, which makes no call but NVTX's.
  void push(const Range& range) override {
    const void* text = range.text->emitter_cache.load(std::memory_order_acquire);
    if (!text || range.phase != coloured_phase_ || (source_schema != 0 && range.level == Level::buffer))
      return push_any(range);
    const nvtxEventAttributes_t attributes = attributes_of(range, text);
    // The result is ignored: nsys returns -1 for a push that it records.
    nvtxDomainRangePushEx(domain_, &attributes);
  }
  void pop() override { nvtxDomainRangePop(domain_); }
  void resume_site() override { mark({.run = 1}); }

  void push_frame(const Range& range) override { push(range); }
  void push_parent(std::uint32_t thread) override {
    static constinit std::atomic<const void*> text{nullptr};
    if (!text.load(std::memory_order_relaxed)) nvtxDomainNameCategoryA(domain_, kParentCategory, "caller");
    nvtxEventAttributes_t attributes =
        range_named(registered(domain_, text, kParentRange.data()), Level::program,
                    range_colour(phase_colour({}), Level::program), thread);
    attributes.category = kParentCategory;
    nvtxDomainRangePushEx(domain_, &attributes);
  }
  void pop_frame() override { pop(); }
  void declare_work(const Work& work, std::uint64_t run) override { mark({.run = run, .work = work}); }

  // Under a static runtime, the call that nsys records begins before the shim's events. A report takes the
  // ranges at the last of those, and a pop leaves no event of its own.
  void before_call(const Context& context, bool has_only_popped) override {
    const Context rest = without_ranges(context);
    is_call_marked_ = !rest.empty();
    if (is_call_marked_ || has_only_popped) mark_context(is_call_marked_ ? id_of(rest) : 0);
  }
  void cancel_call() override {
    if (std::exchange(is_call_marked_, false)) mark_context(0);
  }

 private:
  nvtxEventAttributes_t attributes_of(const Range& range, const void* text) const {
    return range_named(static_cast<nvtxStringHandle_t>(const_cast<void*>(text)), range.level,
                       colours_[static_cast<std::size_t>(range.level)], range.payload);
  }

  [[gnu::noinline]] void push_any(const Range& range) {
    if (range.phase != coloured_phase_) choose_colours(range.phase);
    const nvtxEventAttributes_t attributes =
        attributes_of(range, registered(domain_, range.text->emitter_cache, range.text->c_str()));
    if (source_schema != 0 && range.level == Level::buffer) return push_buffer(range, attributes);
    nvtxDomainRangePushEx(domain_, &attributes);
  }

  void choose_colours(const Text* phase) {
    coloured_phase_ = phase;
    const std::uint32_t rgb = phase_colour(view_of(phase));
    for (const Level level : kLevels) colours_[static_cast<std::size_t>(level)] = range_colour(rgb, level);
  }

  // An event has one payload, so where a source line takes it, the site's id needs a mark. That costs almost
  // as much as the range, so it holds for the thread's later ranges with this text too.
  void push_buffer(const Range& range, const nvtxEventAttributes_t& attributes) {
    if (range.source) {
      push_with_source(domain_, attributes, *range.source);
    } else {
      nvtxDomainRangePushEx(domain_, &attributes);
      if (range.payload != 0) return;
    }
    try {
      if (std::exchange(marked_sites_[range.text], range.payload) == range.payload) return;
    } catch (const std::bad_alloc&) {
      // With no mark ever sent, the report goes by the text.
      return;
    }
    mark({.site = range.payload});
  }

  void mark(const RangeAttributes& range) {
    const auto text = encode_range_attributes(range);
    const nvtxEventAttributes_t attributes = event_with_text(text.data());
    nvtxDomainMarkEx(domain_, &attributes);
  }

  void mark_context(std::uint64_t id) {
    static constinit std::atomic<const void*> text{nullptr};
    mark_with_payload(domain_, text, kContextMark.data(), id);
  }

  std::uint64_t id_of(const Context& context) {
    std::uint64_t& id = ids_[context];
    if (id != 0) return id;
    const Definition definition = define(context);
    if (is_new_id_(definition.id)) publish(definition.text);
    return id = definition.id;
  }

  const nvtxDomainHandle_t domain_;
  bool (*const is_new_id_)(std::uint64_t);
  const Text* coloured_phase_ = nullptr;
  std::array<std::uint32_t, std::size(kLevels) + 1> colours_{};  // by level
  bool is_call_marked_ = false;
  boost::unordered_flat_map<const Text*, SiteId> marked_sites_;  // by buffer
  boost::unordered_flat_map<Context, std::uint64_t> ids_;
};

// With KERNMARK_LOG, the shim follows launches although nobody listens.
class SilentThread final : public ThreadSink {
  void push(const Range&) override {}
  void pop() override {}
  void resume_site() override {}
  void push_frame(const Range&) override {}
  void push_parent(std::uint32_t) override {}
  void pop_frame() override {}
  void declare_work(const Work&, std::uint64_t) override {}
  void before_call(const Context&, bool) override {}
  void cancel_call() override {}
};

class NvtxSink final : public Sink {
 public:
  explicit NvtxSink(bool (*is_new_id)(std::uint64_t)) : is_new_id_(is_new_id) {}

  std::unique_ptr<ThreadSink> for_new_thread() override {
    if (!domain_) return std::make_unique<SilentThread>();
    return std::make_unique<NvtxThread>(domain_, is_new_id_);
  }

  std::unique_ptr<SampleSink> for_samples() override {
    return domain_ ? make_side_file(mark_clock) : nullptr;
  }

  void add(const OpSite& site) override { publish(encode_op_site(site)); }
  void add(const Definition& definition, const NodeTable& /*table*/) override { publish(definition.text); }
  void add(const ProcessNote& note) override { publish(encode_process_note(note)); }

  std::uint64_t begin_step(std::uint64_t number, const std::string& name) override {
    if (!domain_) return 0;
    if (!is_category_named_.exchange(true)) nvtxDomainNameCategoryA(domain_, kStepCategory, "step");
    nvtxEventAttributes_t attributes = with_payload(event_with_text(name.c_str()), number);
    attributes.category = kStepCategory;
    return nvtxDomainRangeStartEx(domain_, &attributes);
  }

  std::uint64_t begin_step_window() override {
    if (!domain_) return 0;
    const nvtxEventAttributes_t attributes =
        event_named(registered(domain_, window_text_, kStepWindow.data()));
    return nvtxDomainRangeStartEx(domain_, &attributes);
  }

  void end_process_range(std::uint64_t handle) override {
    if (handle != 0) nvtxDomainRangeEnd(domain_, handle);
  }

 private:
  const nvtxDomainHandle_t domain_ = domain.load(std::memory_order_acquire);
  bool (*const is_new_id_)(std::uint64_t);
  std::atomic<bool> is_category_named_{false};
  std::atomic<const void*> window_text_{nullptr};
};

}  // namespace

RangeOutput::RangeOutput(ThreadSink& sink)
    : sink_(sink), is_nvtx_(dynamic_cast<NvtxThread*>(&sink) != nullptr) {}

[[gnu::flatten]] void RangeOutput::push_to_nvtx(ThreadSink& sink, const Range& range) {
  static_cast<NvtxThread&>(sink).push(range);
}

void RangeOutput::pop_from_nvtx(ThreadSink& sink) { static_cast<NvtxThread&>(sink).pop(); }

bool start_nvtx(bool with_sources) {
  nvtxDomainHandle_t created = nvtxDomainCreateA(kDomain.data());
  if (!created) return false;
  for (const Level level : kLevels) {
    nvtxDomainNameCategoryA(created, static_cast<std::uint32_t>(level), level_name(level));
  }
  if (with_sources) register_source_schema(created);
  domain.store(created, std::memory_order_release);
  return true;
}

std::unique_ptr<Sink> make_nvtx_sink(bool (*is_new_id)(std::uint64_t)) {
  return std::make_unique<NvtxSink>(is_new_id);
}

}  // namespace kernmark
