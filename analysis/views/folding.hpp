// What --fold does to a name: a number that counts layers, steps or buffers becomes "*". A number that is
// part of the name of an op, a dtype or a module stays.
#pragma once

#include <string>
#include <string_view>

namespace kernmark {

// "layers.7" and "block3" are one of many; "conv1" and "ln_2" are a module's own name.
std::string fold_scope(std::string_view name);

// Applications number their ranges after any word: "Step_0", "epoch1", "request-17".
std::string fold_range(std::string_view name);

// Each layer has buffers of its own, so their numbers go. The ops stay as they are.
std::string fold_buffer(std::string_view text);

}  // namespace kernmark
