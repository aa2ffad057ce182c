#pragma once

#include "analysis/views/summary.hpp"

namespace kernmark {

struct TreeNode {
  std::string name;
  Part part = Part::range;
  const Text* phase = nullptr;  // the phase that it lies in
  Totals totals;
  std::vector<TreeNode> children;  // the largest first
};

struct TreeLimits {
  std::size_t depth = 0;     // 0 for no limit
  std::size_t children = 0;  // the smaller ones become one node
};

TreeNode build_tree(const Summary& summary, const TreeLimits& limits);

}  // namespace kernmark
