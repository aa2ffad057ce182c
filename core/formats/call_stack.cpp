#include "core/formats/call_stack.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/base/printable.hpp"

namespace kernmark {
namespace {

namespace json = boost::json;

json::value fields_of(const StackEntry& entry) {
  if (entry.is_python()) return json::array{valid_utf8(entry.function), valid_utf8(entry.file), entry.line};
  return json::array{valid_utf8(entry.function), valid_utf8(entry.object), entry.offset, entry.build_id};
}

std::string text_of(const json::value& value) { return {value.as_string().data(), value.as_string().size()}; }

StackEntry entry_from(const json::array& fields) {
  StackEntry entry{text_of(fields.at(0))};
  if (fields.size() == 3) {
    entry.file = text_of(fields[1]);
    entry.line = fields[2].to_number<std::uint32_t>();
  } else {
    entry.object = text_of(fields.at(1));
    entry.offset = fields.at(2).to_number<std::uint64_t>();
    entry.build_id = text_of(fields.at(3));
  }
  return entry;
}

}  // namespace

std::string encode_call_stack(const CallStack& stack) {
  json::array entries;
  for (const StackEntry& entry : stack.entries) entries.push_back(fields_of(entry));
  json::object document;
  document["stack"] = std::move(entries);
  document["kernel"] = valid_utf8(stack.kernel);
  return json::serialize(document);
}

std::optional<CallStack> decode_call_stack(std::string_view attributes) {
  try {
    const json::value document = json::parse(attributes);
    CallStack stack{.kernel = text_of(document.at("kernel"))};
    for (const json::value& fields : document.at("stack").as_array())
      stack.entries.push_back(entry_from(fields.as_array()));
    return stack;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace kernmark
