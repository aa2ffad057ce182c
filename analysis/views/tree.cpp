#include "analysis/views/tree.hpp"

#include <algorithm>
#include <span>

namespace kernmark {
namespace {

struct Branch {
  std::vector<Frame> frames;  // a null text is the unattributed node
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
  std::map<std::pair<Part, const Text*>, std::vector<const Branch*>> by_frame;
  node.phase = branches.empty() ? nullptr : branches[0]->row->group.context.label.phase;
  for (const Branch* branch : branches) {
    node.totals.add(branch->row->totals);
    if (node.phase != branch->row->group.context.label.phase) node.phase = nullptr;
    if (depth < branch->frames.size() && (limits.depth == 0 || depth < limits.depth)) {
      by_frame[{branch->frames[depth].part, branch->frames[depth].text}].push_back(branch);
    }
  }
  for (const auto& [frame, below] : by_frame) {
    TreeNode child{.name = std::string(frame.second ? frame.second->view : kUnattributed),
                   .part = frame.first};
    fill(child, below, depth + 1, limits);
    // Inside the scope or site that declares the work, how it divides is not known.
    const auto frames = std::span(below[0]->frames).first(depth + 1);
    const auto scopes = std::count_if(frames.begin(), frames.end(),
                                      [](const Frame& each) { return each.part == Part::scope; });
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
    std::vector<Frame> frames = summary.grouping().frames_of(row.group);
    const bool has_no_label = row.group.context == Context{};
    if (has_no_label && (frames.empty() || !summary.grouping().starts_with_kernels()))
      frames.insert(frames.begin(), {Part::range, nullptr});
    all.push_back(&branches.emplace_back(Branch{std::move(frames), &row}));
  }
  TreeNode root{.name = "all GPU work"};
  fill(root, all, 0, limits);
  return root;
}

}  // namespace kernmark
