// The layer that FSDP is working for. It gathers a layer's weights while another is running, so the stack
// cannot tell, but the names of its stages do: "FSDP::all_gather (layers.7)".
#pragma once

#include "shim/pytorch/module_tree.hpp"

namespace kernmark::pytorch {

// `running` is the module on the stack. Null for a layer that has not run yet, or a name that several models
// share.
Module* layer_of_stage(std::string_view stage, Module* running);

}  // namespace kernmark::pytorch
