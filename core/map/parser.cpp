#include "core/map/parser.hpp"

#include <utf8cpp/utf8.h>

#include <boost/json/basic_parser_impl.hpp>
#include <cmath>

#include "core/base/checksum.hpp"
#include "core/base/wording.hpp"
#include "core/map/builder.hpp"
#include "core/map/json_position.hpp"

namespace kernmark {
namespace {

namespace json = boost::json;
using Kind = MapBuilder::Kind;

// Hands Boost.JSON's events to the builder, and numbers them.
class EventAdapter {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;
  using Piece = json::string_view;
  using Error = json::error_code;

  EventAdapter(MapBuilder& builder, Attributes attributes) : builder_(builder), attributes_(attributes) {}

  // For each site that has attributes, the number of the token at which they begin.
  std::vector<std::pair<SiteId, std::size_t>> attribute_tokens;

  bool on_null(Error& error) { return pass({Kind::null}, error); }
  bool on_bool(bool value, Error& error) { return pass({Kind::boolean, value ? 1.0 : 0.0}, error); }
  bool on_int64(std::int64_t value, Piece, Error& error) {
    return pass({Kind::number, static_cast<double>(value)}, error);
  }
  bool on_uint64(std::uint64_t value, Piece, Error& error) {
    return pass({Kind::number, static_cast<double>(value)}, error);
  }
  bool on_double(double value, Piece, Error& error) {
    if (!std::isfinite(value)) builder_.fail(token_, "this number is too large");
    return pass({Kind::number, value}, error);
  }
  bool on_object_begin(Error& error) { return pass({Kind::object}, error); }
  bool on_array_begin(Error& error) { return pass({Kind::list}, error); }
  bool on_object_end(std::size_t size, Error& error) { return on_array_end(size, error); }
  bool on_array_end(std::size_t, Error& error) {
    builder_.close();
    return advance(error);
  }
  bool on_string(Piece last, std::size_t size, Error& error) {
    return pass({Kind::string, 0, whole(last, size)}, error);
  }
  bool on_key(Piece last, std::size_t size, Error& error) {
    const std::string_view name = whole(last, size);
    if (attributes_ == Attributes::keep && builder_.open_site() != 0 && normalised_word(name) == "attributes")
      attribute_tokens.emplace_back(builder_.open_site(), token_ + 1);
    builder_.key(name, token_);
    return advance(error);
  }

  // A string with escapes arrives in pieces; `size` counts all of them so far.
  bool on_string_part(Piece piece, std::size_t size, Error&) {
    pieces_.resize(size - piece.size());
    pieces_.append(piece.data(), piece.size());
    return true;
  }
  bool on_key_part(Piece piece, std::size_t size, Error& error) { return on_string_part(piece, size, error); }

  static bool on_document_begin(Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  static bool on_number_part(Piece, Error&) { return true; }
  static bool on_comment_part(Piece, Error&) { return true; }
  static bool on_comment(Piece, Error&) { return true; }

 private:
  std::string_view whole(Piece last, std::size_t size) {
    if (last.size() == size) return {last.data(), size};
    return pieces_.erase(size - last.size()).append(last.data(), last.size());
  }
  bool pass(const MapBuilder::Value& value, Error& error) {
    builder_.value(value, token_);
    return advance(error);
  }
  bool advance(Error& error) {
    ++token_;
    if (!builder_.wants_more()) error = json::error::syntax;
    return builder_.wants_more();
  }

  MapBuilder& builder_;
  Attributes attributes_;
  std::string pieces_;
  std::size_t token_ = 0;
};

bool is_utf16_or_32(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
         (text.size() >= 4 && (text[0] == '\0') != (text[1] == '\0') && (text[2] == '\0' || text[3] == '\0'));
}

// Python writes a file name's undecodable byte as an escape such as \udce9, which format 1 allows and
// Boost.JSON refuses. These become U+FFFD, in as many bytes, so that positions stay.
std::string without_lone_surrogates(std::string_view original) {
  std::string text(original);
  const auto is_escape_of = [&](std::size_t at, std::string_view digits) {
    return at + 6 <= text.size() && normalised_word(text.substr(at, 3)) == "\\ud" &&
           digits.find(text[at + 3]) != std::string_view::npos;
  };
  for (std::size_t at = text.find('\\'); at != std::string::npos;) {
    if (is_escape_of(at, "cdefCDEF")) text.replace(at, 6, "\\ufffd");
    at = text.find('\\', at + (is_escape_of(at, "89abAB") ? 12 : 2));
  }
  return text;
}

bool is_invalid_utf8(std::string_view from_error) {
  return utf8::find_invalid(from_error.begin(), from_error.end()) == from_error.begin();
}

// The place and the cause of an error that Boost.JSON found at `offset`, inside a string.
std::pair<std::size_t, const char*> fault_in_string(std::string_view text, std::size_t offset,
                                                    const json::error_code& error) {
  if (error == json::error::syntax && text[offset - 1] != '\\' &&
      static_cast<unsigned char>(text[offset]) < ' ')
    return {
        offset,
        "not valid JSON: this string has no closing quote, or a tab or line break in it lacks its escape"};
  return {std::min(offset, text.rfind('\\', offset - 1)),
          R"(not valid JSON: this is no valid escape; for a backslash itself, write \\)"};
}

std::string syntax_cause(std::string_view text, std::size_t offset, const json::error_code& error) {
  if (error == json::error::too_deep)
    return "nesting is deeper than the limit of " + std::to_string(kMaxJsonDepth);
  if (std::string slip = explain_syntax_error(text, offset); !slip.empty()) return slip;
  if (is_invalid_utf8(text.substr(offset))) return "this is not valid UTF-8; save the file as UTF-8";
  if (error == json::error::extra_data)
    return text[offset] == '\0' ? "a NUL byte follows the map" : "not valid JSON: something follows the map";
  if (error != json::error::syntax) return "not valid JSON: " + error.message();
  return "not valid JSON: this character cannot stand here; a comma, colon, quote or bracket may be missing "
         "before it";
}

Map parse_text(std::string_view text, const std::string& file, TextPool& pool, Attributes attributes) {
  MapBuilder builder(pool, (content_hash(text) >> 12U) + 1);
  json::parse_options options;
  options.max_depth = kMaxJsonDepth;
  options.allow_comments = true;
  json::basic_parser<EventAdapter> parser(options, builder, attributes);
  json::error_code error;
  std::size_t end = parser.write_some(false, text.data(), text.size(), error);
  if (!error && end < text.size()) error = json::error::extra_data;
  if (error == json::error::incomplete) end = text.size();
  // Boost 1.81 loses the position of a faulty comment that stands before a value.
  if (end > text.size()) end = std::min(first_stray_slash(text) + 1, text.size());

  const auto error_at = [&](std::size_t offset, const std::string& cause) {
    return MapError(file + ":" + line_and_column(text, offset) + ": " + cause);
  };
  if (const auto& fault = builder.fault())
    throw error_at(TokenCursor(text).offset_of(fault->token), fault->cause);
  if (error == json::error::illegal_leading_surrogate) {
    if (const std::string mended = without_lone_surrogates(text); mended != text)
      return parse_text(mended, file, pool, attributes);
  }
  if (error && !is_invalid_utf8(text.substr(end)) && is_inside_string(text, end)) {
    const auto [offset, cause] = fault_in_string(text, end, error);
    throw error_at(offset, cause);
  }
  if (error) throw error_at(end, syntax_cause(text, end, error));
  Map map = builder.take();
  TokenCursor tokens(text);
  for (const auto& [site, token] : parser.handler().attribute_tokens) {
    if (const std::string_view object = tokens.object_at(token); !object.empty())
      map.attributes.emplace_back(site, object);
  }
  return map;
}

}  // namespace

Map parse_map(const std::string& content, const std::string& file, TextPool& pool, Attributes attributes) {
  std::string_view text = content;
  if (is_utf16_or_32(text)) throw MapError(file + ":1:1: the file is UTF-16 or UTF-32; save it as UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return parse_text(text, file, pool, attributes);
}

}  // namespace kernmark
