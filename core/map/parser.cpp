#include "core/map/parser.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "core/base/printable.hpp"
#include "core/map/builder.hpp"
#include "core/map/json_position.hpp"

namespace kernmark {
namespace {

using Kind = MapBuilder::Kind;

// Hands RapidJSON's events to the builder, each with the offset at which the token before it ended.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes these names.
template <class Stream>
class EventAdapter : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, EventAdapter<Stream>> {
 public:
  EventAdapter(MapBuilder& builder, const Stream& stream) : builder_(builder), stream_(stream) {}

  bool Null() { return pass({Kind::null}); }
  bool Bool(bool value) { return pass({Kind::boolean, value ? 1.0 : 0.0}); }
  bool Int(int value) { return Double(value); }
  bool Uint(unsigned value) { return Double(value); }
  bool Int64(std::int64_t value) { return Double(static_cast<double>(value)); }
  bool Uint64(std::uint64_t value) { return Double(static_cast<double>(value)); }
  bool Double(double value) { return pass({Kind::number, value}); }
  bool String(const char* text, rapidjson::SizeType size, bool) {
    return pass({Kind::string, 0, {text, size}});
  }
  bool StartObject() { return open(Kind::object); }
  bool StartArray() { return open(Kind::list); }
  bool EndObject(rapidjson::SizeType) { return close(); }
  bool EndArray(rapidjson::SizeType) { return close(); }
  bool Key(const char* text, rapidjson::SizeType size, bool) {
    builder_.key({text, size}, token_end_);
    return advance();
  }
  // NOLINTEND(readability-identifier-naming)

  std::size_t token_end() const { return token_end_; }

 private:
  bool pass(const MapBuilder::Value& value) {
    builder_.value(value, token_end_);
    return advance();
  }
  bool open(Kind kind) { return builder_.depth() < kMaxJsonDepth && pass({kind}); }
  bool close() {
    builder_.close();
    return advance();
  }
  bool advance() {
    token_end_ = stream_.Tell();
    return builder_.wants_more();
  }

  MapBuilder& builder_;
  const Stream& stream_;
  std::size_t token_end_ = 0;
};

bool is_utf16_or_32(std::string_view json) {
  return json.starts_with("\xFF\xFE") || json.starts_with("\xFE\xFF") ||
         (json.size() >= 4 && (json[0] == '\0') != (json[1] == '\0') && (json[2] == '\0' || json[3] == '\0'));
}

std::string syntax_cause(std::string_view json, const rapidjson::ParseResult& result,
                         std::size_t stopped_at) {
  if (result.Code() == rapidjson::kParseErrorStringInvalidEncoding && stopped_at < json.size()) {
    return "this string is not valid UTF-8; save the file as UTF-8";
  }
  const bool ran_out =
      stopped_at >= json.size() && result.Code() != rapidjson::kParseErrorDocumentRootNotSingular;
  const std::string slip = explain_syntax_error(json, ran_out ? json.size() : result.Offset());
  return slip.empty() ? std::string("not valid JSON: ") + rapidjson::GetParseError_En(result.Code()) : slip;
}

// For a faultless map in ASCII. It checks no encoding and keeps no exact positions, to save time.
std::optional<Map> parse_quickly(const std::string& json, TextPool& pool) {
  if (!is_ascii(json)) return std::nullopt;
  MapBuilder builder(pool);
  rapidjson::StringStream stream(json.c_str());
  EventAdapter events(builder, stream);
  const bool is_whole = !rapidjson::Reader().Parse<rapidjson::kParseCommentsFlag>(stream, events).IsError();
  return is_whole && !builder.fault() && stream.Tell() == json.size() ? std::optional(builder.take())
                                                                      : std::nullopt;
}

}  // namespace

Map parse_map(const std::string& content, const std::string& file, TextPool& pool) {
  if (std::optional<Map> map = parse_quickly(content, pool)) return std::move(*map);
  std::string_view json = content;
  if (is_utf16_or_32(json)) throw MapError(file + ":1:1: the file is UTF-16 or UTF-32; save it as UTF-8");
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  const auto error_at = [&](std::size_t offset, const std::string& cause) {
    return MapError(file + ":" + line_and_column(json, offset) + ": " + cause);
  };

  MapBuilder builder(pool);
  rapidjson::MemoryStream stream(json.data(), json.size());
  EventAdapter events(builder, stream);
  constexpr unsigned kFlags = rapidjson::kParseCommentsFlag | rapidjson::kParseValidateEncodingFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, events);

  if (const auto& fault = builder.fault()) throw error_at(next_token(json, fault->offset), fault->cause);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw error_at(next_token(json, events.token_end()),
                   "nesting is deeper than the limit of " + std::to_string(kMaxJsonDepth));
  }
  if (result.IsError()) throw error_at(result.Offset(), syntax_cause(json, result, stream.Tell()));
  if (stream.Tell() < json.size()) throw error_at(stream.Tell(), "a NUL byte follows the map");
  return builder.take();
}

}  // namespace kernmark
