// Any text is a map that can be followed, or an error that names its place.
#include <cstdlib>

#include "core/map/parser.hpp"
#include "core/match/matcher.hpp"

using namespace kernmark;

namespace {

// Launches the map's own kernels, in an order that the input picks.
void follow(const std::shared_ptr<const CompiledMap>& map, std::string_view choices) {
  const Catalog catalog({map}, true);
  std::vector<KernelFacts> kernels{{}};
  for (const auto& route : map->routes) {
    for (const RoutePosition& position :
         route->positions().first(std::min<std::size_t>(route->positions().size(), 16)))
      kernels.push_back(catalog.look_up(std::string(position.site->kernel->view)));
  }
  Matcher matcher;
  for (const unsigned char choice : choices.substr(0, 256)) {
    const Match match = matcher.launch(kernels[choice % kernels.size()]);
    if (match.certainty == Certainty::exact && !match.site) std::abort();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  TextPool pool;
  try {
    follow(std::make_shared<CompiledMap>(parse_map(text, "m", pool)), text);
  } catch (const MapError& error) {
    const std::string_view message = error.what();
    if (!message.starts_with("m:") && !message.starts_with("program ")) std::abort();
  }
  return 0;
}
