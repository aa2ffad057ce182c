#include <rapidjson/document.h>

#include <charconv>
#include <stdexcept>

#include "core/base/printable.hpp"
#include "core/formats/node_table.hpp"
#include "core/map/parser.hpp"

namespace kernmark {
namespace {

using Json = rapidjson::Value;

void require(bool condition) {
  if (!condition) throw std::invalid_argument("damaged node table");
}

Json::ConstArray list(const Json& value) {
  require(value.IsArray());
  return value.GetArray();
}

Json::ConstArray list_member(const Json& object, const char* key) {
  require(object.IsObject() && object.HasMember(key));
  return list(object[key]);
}

double amount(const Json& value) {
  require(value.IsNumber());
  return value.GetDouble();
}

class Decoder {
 public:
  explicit Decoder(TextPool& pool) : pool_(pool) {}

  NodeTable decode(const Json& document) {
    for (const Json& text : list_member(document, "texts")) {
      require(text.IsString());
      texts_.push_back(pool_.intern(valid_utf8(text.GetString())));
    }
    NodeTable table;
    for (const Json& node : list_member(document, "nodes")) table.push_back(read_node(list(node)));
    return table;
  }

 private:
  // Later versions may add fields at the end.
  NodeLabel read_node(const Json::ConstArray& fields) {
    require(fields.Size() >= 10 && fields[0].IsUint() &&
            fields[0].GetUint() <= static_cast<unsigned>(NodeKind::unknown));
    return {
        .kind = static_cast<NodeKind>(fields[0].GetUint()),
        .kernel = text(fields[1]),
        .label = {text(fields[2]), text(fields[3]), scope(fields[6]), text(fields[4])},
        .source = text(fields[5]),
        .work = {amount(fields[7]), amount(fields[8])},
        .continues_site = amount(fields[9]) != 0,
        .declared_scopes = fields.Size() > 10 ? declared_scopes(fields[10]) : std::vector<DeclaredScope>{}};
  }

  static std::vector<DeclaredScope> declared_scopes(const Json& entries) {
    std::vector<DeclaredScope> scopes;
    for (const Json& entry : list(entries)) {
      const Json::ConstArray fields = list(entry);
      require(fields.Size() >= 4 && fields[0].IsUint64() && fields[1].IsUint());
      scopes.push_back({fields[0].GetUint64(), fields[1].GetUint(), {amount(fields[2]), amount(fields[3])}});
    }
    return scopes;
  }

  const Text* text(const Json& number) const {
    require(number.IsUint() && number.GetUint() < texts_.size());
    return texts_[number.GetUint()];
  }

  const Scope* scope(const Json& names) {
    require(list(names).Size() <= 4 * kMaxScopeDepth);
    const Scope* path = nullptr;
    for (const Json& name : list(names)) path = pool_.child(path, text(name));
    return path;
  }

  TextPool& pool_;
  std::vector<const Text*> texts_{nullptr};
};

}  // namespace

std::optional<std::pair<std::uint64_t, NodeTable>> decode_node_table(std::string_view text, TextPool& pool) {
  if (!text.starts_with(kNodeTablePrefix)) return std::nullopt;
  const char* end = text.data() + text.size();
  std::uint64_t id = 0;
  const char* json = std::from_chars(text.data() + kNodeTablePrefix.size(), end, id).ptr;
  rapidjson::Document document;
  // Not at full precision, where RapidJSON 1.1.0 misbehaves on numbers such as 0e99.
  document.Parse<rapidjson::kParseIterativeFlag>(json, static_cast<std::size_t>(end - json));
  try {
    require(id != 0 && !document.HasParseError());
    return std::pair(id, Decoder(pool).decode(document));
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace kernmark
