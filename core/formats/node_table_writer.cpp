#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <unordered_map>

#include "core/formats/node_table.hpp"

namespace kernmark {
namespace {

class Encoder {
 public:
  std::string encode(const NodeTable& table) {
    json_.StartObject();
    json_.Key("nodes");
    json_.StartArray();
    for (const NodeLabel& node : table) write_node(node);
    json_.EndArray();
    json_.Key("texts");
    json_.StartArray();
    for (const Text* text : texts_) json_.String(text->c_str());
    json_.EndArray();
    json_.EndObject();
    return {buffer_.GetString(), buffer_.GetSize()};
  }

 private:
  void write_node(const NodeLabel& node) {
    json_.StartArray();
    json_.Uint(static_cast<unsigned>(node.kind));
    for (const Text* text :
         {node.kernel, node.label.program, node.label.phase, node.label.buffer, node.source}) {
      write_text(text);
    }
    json_.StartArray();
    write_scope(node.label.scope);
    json_.EndArray();
    json_.Double(node.work.flops);
    json_.Double(node.work.bytes);
    json_.Uint(node.continues_site ? 1 : 0);
    json_.StartArray();
    for (const DeclaredScope& scope : node.declared_scopes) {
      json_.StartArray();
      // Numbered afresh, so that equal graphs give equal tables.
      json_.Uint64(runs_.try_emplace(scope.run, runs_.size()).first->second);
      json_.Uint(scope.depth);
      json_.Double(scope.work.flops);
      json_.Double(scope.work.bytes);
      json_.EndArray();
    }
    json_.EndArray();
    json_.EndArray();
  }

  void write_scope(const Scope* scope) {
    if (!scope) return;
    write_scope(scope->parent);
    write_text(scope->name);
  }

  // Texts are numbered from 1; 0 is none.
  void write_text(const Text* text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, texts_.size() + 1);
    if (is_new) texts_.push_back(text);
    json_.Uint64(entry->second);
  }

  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> json_{buffer_};
  std::unordered_map<const Text*, std::size_t> numbers_{{nullptr, 0}};
  std::vector<const Text*> texts_;
  std::unordered_map<std::uint64_t, std::size_t> runs_;
};

}  // namespace

EncodedNodeTable encode_node_table(const NodeTable& table) {
  const std::string json = Encoder().encode(table);
  // SQLite's integers are signed.
  const std::uint64_t id = std::hash<std::string>{}(json) >> 1U | 1U;
  return {id, std::string(kNodeTablePrefix) + std::to_string(id) + " " + json};
}

}  // namespace kernmark
