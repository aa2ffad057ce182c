// A graph node keeps the context in which it was made. It has no ranges, so the API's frames are part of
// that.
#include "shim/context/thread_state.hpp"

namespace kernmark {
namespace {

NodeLabel node_for(const Kernel& kernel, const Label& label, const Site* site, SiteId id) {
  if (!kernel.driver_name) return {.kind = NodeKind::unknown};
  return {NodeKind::kernel,
          kernel.driver_name,
          {.label = label,
           .site = id,
           .source = site ? site->source : nullptr,
           .work = site ? site->work : Work{}}};
}

}  // namespace

void ThreadState::note_op_in(NodeLabel& node) {
  if (!shows_op_ || hint_) return;
  node.context.origin = Origin::eager_op;
  node.context.source = shown_.shown_source();
  node.context.site = framework_.site_of(shown_);
  node.continues_site = std::exchange(op_of_last_node_, shown_.op_run) == shown_.op_run && shown_.op_run != 0;
}

NodeLabel ThreadState::node_label() {
  Label label = match_.label;
  if (stack_.id != 0) label.scope = nullptr;
  NodeLabel node = node_for(*kernel_, label, match_.site, match_.site_id);
  node.continues_site = match_.transition == Transition::same_site && (stack_.id == 0 || label.buffer);
  note_op_in(node);
  node.context.workload = workload_;
  node.context.stack = stack_.id;
  frames_.apply_to(node);
  return node;
}

NodeLabel ThreadState::transfer_label() {
  NodeLabel node{.kind = NodeKind::transfer, .context = {.label = placed_label()}, .continues_site = true};
  if (node.context.label.buffer) note_op_in(node);
  if (node.context.label.empty())
    node.context.stack = stack_unless_placed({}, ask({Occasion::Kind::launch}), nullptr).id;
  sink_->cancel_call();
  frames_.apply_to(node);
  return node;
}

NodeLabel ThreadState::label_out_of_order(const void* handle, const NameQuery& query) {
  const KnownKernel* known = kernels_.find(handle, query);
  if (!known) return {.kind = NodeKind::unknown};
  const SiteConsensus& sites = known->facts.anywhere;
  return node_for(*known->kernel, sites.label, sites.site, sites.id);
}

}  // namespace kernmark
