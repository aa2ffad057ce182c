#include "core/formats/memory_profile.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <span>
#include <sstream>

#include "core/base/json_writer.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

constexpr const char* kMemoryFormatKey = "kernmark_memory";
constexpr std::uint64_t kMemoryFormat = 1;
constexpr std::array<std::string_view, 3> kOutcomeNames{"last", "survived", "fatal"};
// A pebibyte. No sum over a file can then overflow.
constexpr Bytes kMostBytes = Bytes{1} << 50U;

class MemoryEncoder {
 public:
  explicit MemoryEncoder(std::ostream& out) : json_(out) {}

  void write(const MemoryProfile& profile) {
    json_.object([&] {
      number(kMemoryFormatKey, kMemoryFormat);
      number("process_id", profile.process_id);
      if (profile.rank) json_.key("rank").count(*profile.rank);
      objects("devices", profile.devices);
    });
  }

 private:
  void number(const char* key, std::uint64_t value) {
    if (value != 0) json_.key(key).count(value);
  }
  void text(const char* key, const Text* value) {
    if (value) json_.key(key).text(value->view);
  }
  void object(const char* key, const auto& value) {
    json_.key(key).object([&] { write(value); });
  }
  void objects(const char* key, const auto& values) {
    json_.key(key).list(values, [&](const auto& value) { json_.object([&] { write(value); }); });
  }

  void write(const AllocationSite& site) {
    text("program", site.label.program);
    text("phase", site.label.phase);
    if (site.label.scope)
      json_.key("scope").list(frames_in(site.label.scope),
                              [&](const Frame* each) { json_.text(each->name->view); });
    text("buffer", site.label.buffer);
    text("source", site.source);
    text("user_source", site.user_source);
    text("stack", site.stack);
  }

  void write(const MemoryRow& row) {
    write(row.site);
    json_.key("kind").text(name_of(row.kind));
    number("bytes", row.bytes);
    number("count", row.count);
  }

  void write(const MemoryMoment& moment) {
    write(moment.site);
    number("step", moment.step);
    objects("rows", moment.rows);
    objects("outside", moment.outside);
    number("reserved", moment.reserved);
    number("kept_for_graphs", moment.kept_for_graphs);
    number("foreign", moment.foreign);
  }

  void write(const MemoryGrowth& growth) {
    write(growth.site);
    number("bytes", growth.bytes);
    number("bytes_per_round", growth.bytes_per_round);
    number("rises", growth.rises);
    number("counts_steps", growth.counts_steps ? 1 : 0);
  }

  void write(const FailedAllocation& failure) {
    write(failure.moment);
    number("requested", failure.requested);
    number("limit", failure.limit);
    json_.key("outcome").text(kOutcomeNames.at(static_cast<std::size_t>(failure.outcome)));
  }

  void write(const CurvePoint& point) {
    text("phase", point.phase);
    for (std::size_t kind = 0; kind < point.bytes.size(); ++kind)
      number(kMemoryKindNames.at(kind).data(), point.bytes.at(kind));
  }

  void write(const DeviceMemory& device) {
    number("device", device.device);
    json_.key("allocator").text(kAllocatorNames.at(static_cast<std::size_t>(device.allocator)));
    number("total", device.total);
    number("most_reserved", device.most_reserved);
    object("peak", device.peak);
    objects("curve", device.curve);
    number("recomputed", device.recomputed);
    objects("growth", device.growth);
    if (device.failure) object("failure", *device.failure);
  }

  JsonWriter json_;
};

// A key that is missing has its zero, and one that is not known is skipped.
class MemoryDecoder {
 public:
  using Json = boost::json::value;

  MemoryDecoder(const Json& object, TextPool& pool) : object_(object), pool_(pool) {
    if (!object.is_object()) refuse("an object");
  }

  void read(MemoryProfile& profile) const {
    if (const std::uint64_t format = number(kMemoryFormatKey); format != kMemoryFormat)
      throw std::runtime_error(format == 0 ? "this is no memory profile" : "this is from a newer kernmark");
    profile.process_id = static_cast<std::uint32_t>(number("process_id"));
    if (find("rank")) profile.rank = static_cast<unsigned>(number("rank"));
    objects("devices", profile.devices);
  }

 private:
  [[noreturn]] static void refuse(std::string_view what) {
    throw std::runtime_error("the memory profile is damaged, at " + std::string(what));
  }
  const Json* find(std::string_view key) const { return object_.get_object().if_contains(key); }

  std::uint64_t number(std::string_view key) const {
    const Json* value = find(key);
    if (value && (!value->is_int64() || static_cast<Bytes>(value->get_int64()) > kMostBytes)) refuse(key);
    return value ? static_cast<std::uint64_t>(value->get_int64()) : 0;
  }
  const Text* text_in(const Json* value, const char* key) const {
    if (value && !value->is_string()) refuse(key);
    return value ? pool_.intern(value->get_string()) : nullptr;
  }
  const Text* text(const char* key) const { return text_in(find(key), key); }
  std::span<const Json> list(const char* key) const {
    const Json* value = find(key);
    if (value && !value->is_array()) refuse(key);
    return value ? std::span(value->get_array().data(), value->get_array().size()) : std::span<const Json>();
  }
  template <class Choice>
  void choose(const char* key, const auto& names, Choice& choice) const {
    const auto found = std::ranges::find(names, view_of(text(key)));
    if (found == names.end()) refuse(key);
    choice = static_cast<Choice>(found - names.begin());
  }
  void objects(const char* key, auto& values) const {
    for (const Json& each : list(key)) MemoryDecoder(each, pool_).read(values.emplace_back());
  }
  void rows(const char* key, std::vector<MemoryRow>& values) const {
    objects(key, values);
    Bytes sum = 0;
    if (std::ranges::any_of(values, [&](const MemoryRow& row) { return (sum += row.bytes) > kMostBytes; }))
      refuse(key);
  }

  void read(AllocationSite& site) const {
    site = {{text("program"), text("phase"), nullptr, text("buffer")},
            text("source"),
            text("user_source"),
            text("stack")};
    for (const Json& each : list("scope")) {
      const Text* name = text_in(&each, "scope");
      if (name && depth_of(site.label.scope) < kMaxScopeDepth)
        site.label.scope = pool_.child(site.label.scope, name);
    }
  }

  void read(MemoryRow& row) const {
    read(row.site);
    choose("kind", kMemoryKindNames, row.kind);
    row.bytes = number("bytes");
    row.count = number("count");
  }

  void read(MemoryMoment& moment) const {
    read(moment.site);
    moment.step = number("step");
    rows("rows", moment.rows);
    rows("outside", moment.outside);
    moment.reserved = number("reserved");
    moment.kept_for_graphs = number("kept_for_graphs");
    moment.foreign = number("foreign");
  }

  void read(MemoryGrowth& growth) const {
    growth = {{}, number("bytes"), number("bytes_per_round"), number("rises"), number("counts_steps") != 0};
    read(growth.site);
  }

  void read(FailedAllocation& failure) const {
    read(failure.moment);
    failure.requested = number("requested");
    failure.limit = number("limit");
    choose("outcome", kOutcomeNames, failure.outcome);
  }

  void read(CurvePoint& point) const {
    point.phase = text("phase");
    for (std::size_t kind = 0; kind < point.bytes.size(); ++kind)
      point.bytes.at(kind) = number(kMemoryKindNames.at(kind));
  }

  void read(DeviceMemory& device) const {
    device.device = static_cast<std::uint32_t>(number("device"));
    choose("allocator", kAllocatorNames, device.allocator);
    device.total = number("total");
    device.most_reserved = number("most_reserved");
    if (!find("peak")) refuse("peak");
    MemoryDecoder(*find("peak"), pool_).read(device.peak);
    objects("curve", device.curve);
    device.recomputed = number("recomputed");
    objects("growth", device.growth);
    if (const Json* failure = find("failure")) MemoryDecoder(*failure, pool_).read(device.failure.emplace());
  }

  const Json& object_;
  TextPool& pool_;
};

}  // namespace

std::string encode_memory_profile(const MemoryProfile& profile) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  MemoryEncoder(text).write(profile);
  return std::move(text).str() + "\n";
}

MemoryProfile decode_memory_profile(std::string_view text, TextPool& pool) {
  boost::json::error_code error;
  const boost::json::value json = boost::json::parse(text, error);
  if (error) throw std::runtime_error("the memory profile is damaged or cut short: " + error.message());
  MemoryProfile profile;
  MemoryDecoder(json, pool).read(profile);
  return profile;
}

}  // namespace kernmark
