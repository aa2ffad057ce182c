#pragma once

#include "core/formats/node_table.hpp"
#include "shim/ranges/nvtx.hpp"
#include "shim/session/session.hpp"

namespace kernmark {

// The scopes that one thread has opened through the API.
class UserScopes {
 public:
  UserScopes(Session& session, RangeStack<NvtxSink>& ranges) : session_(session), ranges_(ranges) {}

  // Pushes that share a `run` other than 0 are parts of one run of the scope, which does its work once.
  void push(std::string_view name, const Work& work, std::uint64_t run);
  // Does nothing if none is open.
  void pop();
  void pop_all();
  // For a forked child.
  void forget();

  // Puts the open scopes before the node's own.
  void apply_to(NodeLabel& node) const;

 private:
  Session& session_;
  RangeStack<NvtxSink>& ranges_;
  std::vector<const Text*> names_;
  std::vector<DeclaredScope> declared_;
  std::unordered_map<std::string_view, const Text*> texts_;
};

}  // namespace kernmark
