#include <CLI/CLI.hpp>
#include <iostream>

#include "check.hpp"
#include "installation.hpp"
#include "map/printable.hpp"
#include "map_command.hpp"

namespace kernmark {
namespace {

constexpr int kUsageError = 2;

void add_check(CLI::App& app, int& status) {
  auto paths = std::make_shared<std::vector<std::string>>();
  CLI::App* command = app.add_subcommand("check", "Validate and summarise maps");
  command->add_option("MAP", *paths, "Map files, or folders of them")->required();
  command->footer("Example:\n  kernmark check model.kernmark.json maps/");
  command->callback([paths, &status] { status = check_maps(*paths); });
}

void add_map(CLI::App& app) {
  auto request = std::make_shared<MapRequest>();
  CLI::App* command = app.add_subcommand("map", "Make a map from a compiler's output, without running it");
  command->add_option("COMPILER", request->compiler, "inductor")->required();
  command->add_option("INPUT", request->inputs, "The compiler's output: files or folders")->required();
  command->add_option("-o,--output", request->output, "The map to write; standard output by default");
  command->footer("Example:\n  kernmark map inductor /tmp/torchinductor_$USER -o model.kernmark.json");
  command->callback([request] { make_map(*request); });
}

int run(int argc, char** argv) {
  CLI::App app{"Shows a model's own structure in GPU profiles: program, phase, module, buffer.", "kernmark"};
  app.set_version_flag("--version", "kernmark " KERNMARK_VERSION);
  app.add_flag_callback(
      "--preload-path",
      [] {
        std::cout << shim_library().string() << '\n';
        throw CLI::Success();
      },
      "Print the library to name in LD_PRELOAD");
  app.require_subcommand(0, 1);
  int status = 0;
  add_map(app);
  add_check(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace kernmark

int main(int argc, char** argv) {
  try {
    return kernmark::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "kernmark: " << kernmark::printable(error.what()) << '\n';
    return 1;
  }
}
