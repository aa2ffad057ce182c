#include <map>
#include <sstream>

#include "analysis/views/memory_formats.hpp"
#include "analysis/views/page.hpp"
#include "analysis/views/page_texts.hpp"
#include "analysis/views/places.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr std::array<std::uint32_t, kMemoryKindNames.size()> kKindColours{0x7FB2E8, 0xF2A65A, 0xB9A3E8,
                                                                          0x7CC98F, 0xF08A8B, 0xB5BEC4};

struct HoldingNode {
  Bytes bytes = 0;
  std::uint64_t count = 0;
  std::uint32_t rgb = kKindColours.back();
  std::map<std::string, HoldingNode> children;
};

// By kind, then by the parts of the label, then by line.
HoldingNode tree_of(const GpuMemory& memory) {
  HoldingNode root;
  for (const MemoryRow& row : memory.peak.rows) {
    const std::uint32_t rgb = kKindColours.at(static_cast<std::size_t>(row.kind));
    HoldingNode* node = &root;
    const auto descend = [&](std::string_view name) {
      node = &node->children[std::string(name)];
      node->bytes += row.bytes;
      node->count += row.count;
      node->rgb = rgb;
    };
    root.bytes += row.bytes;
    root.count += row.count;
    descend(name_of(row.kind));
    for (const Frame* frame : frames_in(memory.where(row.site).frame)) descend(frame->name->view);
    if (row.site.source) descend(source_text(row.site.source->view, view_of(row.site.user_source)));
  }
  return root;
}

void write_holding(JsonWriter& json, std::string_view name, const HoldingNode& node) {
  std::vector<const std::pair<const std::string, HoldingNode>*> children;
  children.reserve(node.children.size());
  for (const auto& child : node.children) children.push_back(&child);
  std::ranges::stable_sort(children, std::greater{}, [](const auto* child) { return child->second.bytes; });
  json.object([&] {
    json.key("name").text(name);
    json.key("width").count(node.bytes);
    json.key("amount").text(size_text(node.bytes));
    json.key("rgb").count(node.rgb);
    json.key("notes").list(std::array{counted(node.count, "allocation")},
                           [&](const std::string& note) { json.text(note); });
    json.key("children").list(children, [&](const auto* child) {
      write_holding(json, child->first, child->second);
    });
  });
}

}  // namespace

void print_memory_html(std::ostream& out, const std::vector<GpuMemory>& all) {
  const GpuMemory& memory = *fullest_of(all);
  std::ostringstream flame_graph;
  print_flame_page(flame_graph, "Memory",
                   [&](JsonWriter& json) { write_holding(json, "the peak", tree_of(memory)); });
  print_page(out, kMemoryPage, [&](JsonWriter& json) {
    json.object([&] {
      write_memory(json, all);
      json.key("sentences").list(about_peak(memory), [&](const std::string& each) { json.text(each); });
      json.key("colours").list(kKindColours, [&](std::uint32_t rgb) { json.count(rgb); });
      json.key("flame_graph").text(flame_graph.str());
    });
  });
}

}  // namespace kernmark
