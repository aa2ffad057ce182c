#pragma once

#include <ostream>

#include "analysis/views/tree.hpp"

namespace kernmark {

void print_tree(std::ostream& out, const Summary& summary, const TreeLimits& limits);
void print_csv(std::ostream& out, const Summary& summary);
void print_json(std::ostream& out, const Summary& summary);
void print_flame_graph(std::ostream& out, const Summary& summary, const TreeLimits& limits);

}  // namespace kernmark
