#include "core/formats/definitions.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_to.hpp>
#include <charconv>

#include "core/base/hash.hpp"
#include "core/formats/dictionary.hpp"

namespace kernmark {
namespace {

namespace json = boost::json;

constexpr std::string_view kNodeTablePrefix = "kernmark-graph-2 ";
constexpr std::string_view kContextPrefix = "kernmark-context-1 ";

class DefinitionWriter : DictionaryWriter::Output {
 public:
  std::uint64_t add(const Context& context) { return dictionary_.number_of(context, *this); }

  void add(const NodeLabel& node) {
    json::array row{static_cast<unsigned>(node.kind), node.kernel ? define_text(node.kernel->view) : 0,
                    add(node.context), node.continues_site ? 1 : 0};
    if (!node.declared_scopes.empty()) row.emplace_back(node.declared_scopes.size());
    for (const DeclaredScope& scope : node.declared_scopes) {
      // Numbered afresh, so that equal graphs give equal tables.
      const std::uint64_t run = runs_.try_emplace(scope.run, runs_.size()).first->second;
      row.insert(row.end(), {run, scope.depth, bits_of(scope.work.flops), bits_of(scope.work.bytes)});
    }
    list("nodes").push_back(std::move(row));
  }

  Definition finish(std::string_view prefix) const {
    const std::string text = json::serialize(document_);
    const std::uint64_t id = id_from_hash(std::hash<std::string>{}(text));
    return {id, std::string(prefix) + std::to_string(id) + " " + text};
  }

 private:
  json::array& list(json::string_view key) {
    json::value& found = document_[key];
    return found.is_array() ? found.get_array() : found.emplace_array();
  }

  std::uint64_t define_text(std::string_view text) override {
    const auto [entry, is_new] = texts_.try_emplace(text, texts_.size() + 1);
    if (is_new) list("texts").emplace_back(json::string_view(text.data(), text.size()));
    return entry->second;
  }
  void define_frame(Row row) override { list("frames").push_back(json::array(row.begin(), row.end())); }
  void define_context(Row row) override { list("contexts").push_back(json::array(row.begin(), row.end())); }

  json::object document_;
  DictionaryWriter dictionary_;
  boost::unordered_flat_map<std::string_view, std::uint64_t, std::hash<std::string_view>> texts_;
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> runs_;
};

// It throws for a document that is damaged, as Boost.JSON's accessors and `value()` do.
class DefinitionReader {
 public:
  DefinitionReader(const json::object& document, TextPool& pool) : document_(document), dictionary_(pool) {
    if (const json::value* texts = document.if_contains("texts")) {
      for (const json::value& text : texts->as_array()) dictionary_.add_text(text.as_string().c_str());
    }
    for_each_row("frames", [&](Row row) { require(dictionary_.add_frame(row)); });
    for_each_row("contexts", [&](Row row) { contexts_.push_back(required(dictionary_.context_in(row))); });
  }

  Context only_context() const { return contexts_.at(1); }

  NodeTable nodes() const {
    NodeTable table;
    for_each_row("nodes", [&](Row row) {
      require(field_of(row, 0) <= static_cast<std::uint64_t>(NodeKind::unknown));
      table.push_back({static_cast<NodeKind>(field_of(row, 0)), required(dictionary_.text(field_of(row, 1))),
                       contexts_.at(field_of(row, 2)), field_of(row, 3) != 0});
      for (std::size_t scope = 0, at = 5; scope < field_of(row, 4); ++scope, at += 4) {
        require(at + 4 <= row.size());
        table.back().declared_scopes.push_back({row[at], static_cast<std::uint32_t>(row[at + 1]),
                                                required(work_from_bits(row[at + 2], row[at + 3]))});
      }
    });
    return table;
  }

 private:
  static void require(bool condition) {
    if (!condition) throw std::invalid_argument("damaged definition");
  }
  template <class Value>
  static Value required(const std::optional<Value>& value) {
    if (!value) throw std::invalid_argument("damaged definition");
    return *value;
  }

  template <class Visit>
  void for_each_row(json::string_view key, Visit visit) const {
    if (const json::value* rows = document_.if_contains(key)) {
      for (const json::value& row : rows->as_array()) visit(json::value_to<std::vector<std::uint64_t>>(row));
    }
  }

  const json::object& document_;
  DictionaryReader dictionary_;
  std::vector<Context> contexts_{Context{}};
};

template <class Value>
Defined<Value> read_definition(std::string_view text, std::string_view prefix, TextPool& pool,
                               Value (DefinitionReader::*take)() const) {
  if (!text.starts_with(prefix)) return std::nullopt;
  const char* end = text.data() + text.size();
  std::uint64_t id = 0;
  const char* document = std::from_chars(text.data() + prefix.size(), end, id).ptr;
  if (id == 0) return std::nullopt;
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  try {
    return std::pair(id,
                     (DefinitionReader(json::parse({document, end}, {}, options).as_object(), pool).*take)());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Definition define(const NodeTable& table) {
  DefinitionWriter writer;
  for (const NodeLabel& node : table) writer.add(node);
  return writer.finish(kNodeTablePrefix);
}

Definition define(const Context& context) {
  DefinitionWriter writer;
  writer.add(context);
  return writer.finish(kContextPrefix);
}

Defined<NodeTable> node_table_in(std::string_view text, TextPool& pool) {
  return read_definition(text, kNodeTablePrefix, pool, &DefinitionReader::nodes);
}

Defined<Context> context_in(std::string_view text, TextPool& pool) {
  return read_definition(text, kContextPrefix, pool, &DefinitionReader::only_context);
}

}  // namespace kernmark
