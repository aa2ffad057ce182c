#include "map_command.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "installation.hpp"

namespace kernmark {

void make_map(const MapRequest& request) {
  // Run as a file, not with -m: that would let a kernmark.py in the current folder take its place.
  std::vector<std::string> words{"python3", python_package_parent() / "kernmark" / "__main__.py",
                                 "--output=" + request.output, "--", request.compiler};
  words.insert(words.end(), request.inputs.begin(), request.inputs.end());
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw std::system_error(errno, std::generic_category(), "`kernmark map` needs python3 on PATH");
}

}  // namespace kernmark
