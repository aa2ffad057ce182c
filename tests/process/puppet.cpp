#include "puppet.hpp"

#include <cstdio>

namespace puppet {
namespace {

// Never destroyed: exit handlers run commands too.
const Commands& commands() {
  static const auto* const all = [] {
    auto* merged = new Commands(cuda_commands());
    merged->merge(frame_commands());
    merged->merge(graph_commands());
    merged->merge(hint_commands());
    merged->merge(nvtx_commands());
    merged->merge(process_commands());
    merged->merge(recorder_commands());
    return merged;
  }();
  return *all;
}

// The block that opens at words[0], without its braces.
Words block_at(Words words) {
  int depth = 0;
  for (std::size_t at = 0; at < words.size(); ++at) {
    depth += (words[at] == std::string_view("{") ? 1 : 0) - (words[at] == std::string_view("}") ? 1 : 0);
    if (depth == 0) return words.subspan(1, at - 1);
  }
  std::abort();
}

}  // namespace

void run(Words words) {
  while (!words.empty()) {
    const std::string_view word = words[0];
    words = words.subspan(1);
    const auto command = commands().find(word.substr(0, word.find('=')));
    if (command == commands().end()) {
      if (!add_as_node(word.data())) launch(word.data());
      continue;
    }
    Words block;
    if (!words.empty() && words[0] == std::string_view("{")) {
      block = block_at(words);
      words = words.subspan(block.size() + 2);
    }
    command->second(std::string(word.substr(std::min(word.size(), command->first.size() + 1))), block);
  }
}

}  // namespace puppet

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  puppet::run({argv + 1, argv + argc});
}
