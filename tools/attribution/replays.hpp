#pragma once

#include <span>

#include "attribution/node_origins.hpp"

namespace kernmark {

// Labels the nodes of graph launches: by the shim's node table, or else by the ranges at their making.
class ReplayLabels {
 public:
  ReplayLabels(const ProcessTrace& process, const Trace& trace, TextPool& pool)
      : trace_(trace), pool_(pool), origins_(process, pool) {}

  // False if the table is in the trace but does not fit the operations; it is not used then.
  bool begin(std::uint64_t table_id, std::span<const Operation> operations, Time launched);

  // Turns the context of the launch into that of one node. Tells whether the node starts a site.
  bool apply_node(Context& context, const Operation& operation);
  std::span<const DeclaredScope> declared_scopes(const Operation& operation) const;

 private:
  bool fits(const NodeTable& table, const Operation& operation) const;

  const Trace& trace_;
  TextPool& pool_;
  NodeOrigins origins_;
  const NodeTable* table_ = nullptr;
  Time launched_ = 0;
  Label previous_;
};

}  // namespace kernmark
