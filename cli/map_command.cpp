#include "cli/map_command.hpp"

#include <cerrno>
#include <system_error>

#include "analysis/system/process.hpp"
#include "cli/installation.hpp"

namespace kernmark {

void make_map(const MapRequest& request) {
  // Run as a file, not with -m: that would let a kernmark.py in the current folder take its place.
  Command words{python_program(), python_package_parent() / "kernmark" / "__main__.py",
                "--output=" + request.output};
  if (request.links_code) words.emplace_back("--link-code");
  words.insert(words.end(), {"--", request.compiler});
  words.insert(words.end(), request.inputs.begin(), request.inputs.end());
  replace_process(words);
  throw std::system_error(errno, std::generic_category(),
                          "`kernmark map` cannot start " + words[0] +
                              "; put python3 on PATH, or name a Python in KERNMARK_PYTHON");
}

}  // namespace kernmark
