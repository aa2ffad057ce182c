// A program that does what its arguments say, such as: via=proc2 a b thread { c } repeat=3 { a }
// A plain word launches that kernel. It prints all that a program could notice of the shim.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace puppet {

using Words = std::span<const char* const>;

// `argument` follows the "=", and `block` is what stands in the braces after the word.
using Command = std::function<void(const std::string& argument, Words block)>;
using Commands = std::map<std::string, Command, std::less<>>;

void run(Words words);
void launch(const char* kernel);

// A driver function, reached in the way that `via=` chose.
void* driver_symbol(const std::string& symbol);

template <class... Arguments>
int call_driver(const std::string& symbol, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(driver_symbol(symbol))(arguments...);
}

// The stream that launches go to.
void*& current_stream();

// The handle of a kernel, of the kind that `handles=` chose.
void* handle_of(std::string_view kernel);

// Makes the kernel a node if a graph is being built by hand, and tells whether one is.
bool add_as_node(const char* kernel);

Commands cuda_commands();

Commands frame_commands();
Commands graph_commands();
Commands hint_commands();
Commands nvtx_commands();
Commands process_commands();
Commands recorder_commands();

}  // namespace puppet
