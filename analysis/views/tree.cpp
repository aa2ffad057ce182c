#include "analysis/views/tree.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace kernmark {
namespace {

struct Branch {
  std::vector<Heading> headings;  // a null text is the unattributed node
  const Row* row;
};

void keep_largest(std::vector<TreeNode>& nodes, std::size_t limit) {
  if (limit == 0 || nodes.size() <= limit + 1) return;
  TreeNode rest{.name = "(" + std::to_string(nodes.size() - limit) + " more)"};
  for (const TreeNode& node : std::span(nodes).subspan(limit)) rest.totals.add(node.totals);
  nodes.resize(limit);
  nodes.push_back(std::move(rest));
}

void fill(TreeNode& node, const std::vector<const Branch*>& branches, std::size_t depth,
          const TreeLimits& limits) {
  std::map<std::pair<Part, const Text*>, std::vector<const Branch*>> by_heading;
  node.phase = branches.empty() ? nullptr : branches[0]->row->group.text(Part::phase);
  for (const Branch* branch : branches) {
    node.totals.add(branch->row->totals);
    if (node.phase != branch->row->group.text(Part::phase)) node.phase = nullptr;
    if (depth < branch->headings.size() && (limits.depth == 0 || depth < limits.depth)) {
      by_heading[{branch->headings[depth].part, branch->headings[depth].text}].push_back(branch);
    }
  }
  for (const auto& [heading, below] : by_heading) {
    TreeNode child{.name = std::string(heading.second ? heading.second->view : kUnattributed),
                   .part = heading.first};
    fill(child, below, depth + 1, limits);
    // Inside the scope or site that declares the work, how it divides is not known.
    const auto headings = std::span(below[0]->headings).first(depth + 1);
    const auto scopes = std::count_if(headings.begin(), headings.end(),
                                      [](const Heading& each) { return each.part == Part::scope; });
    const bool has_share = child.totals.work_depth != Totals{}.work_depth;
    if (child.part == Part::kernel ||
        (has_share && (child.part == Part::buffer || scopes > child.totals.work_depth)))
      child.totals.flops = child.totals.bytes = {};
    node.children.push_back(std::move(child));
  }
  std::sort(node.children.begin(), node.children.end(), [](const TreeNode& a, const TreeNode& b) {
    return std::tie(b.totals.gpu_ns, a.name) < std::tie(a.totals.gpu_ns, b.name);
  });
  keep_largest(node.children, limits.children);
}

}  // namespace

TreeNode build_tree(const Summary& summary, const TreeLimits& limits) {
  const std::vector<Row> rows = summary.rows();
  std::vector<Branch> branches;
  branches.reserve(rows.size());
  std::vector<const Branch*> all;
  all.reserve(rows.size());
  for (const Row& row : rows) {
    std::vector<Heading> headings = summary.grouping().headings_of(row.group);
    if (const auto place = summary.grouping().place_for_unattributed(); place && !row.group.has_label())
      headings.insert(headings.begin() + static_cast<std::ptrdiff_t>(*place), {Part::range, nullptr});
    all.push_back(&branches.emplace_back(Branch{std::move(headings), &row}));
  }
  TreeNode root{.name = "all GPU work"};
  fill(root, all, 0, limits);
  return root;
}

}  // namespace kernmark
