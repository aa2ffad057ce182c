#include <CLI/CLI.hpp>
#include <iostream>

#include "analysis/system/progress.hpp"
#include "cli/check_command.hpp"
#include "cli/diff_command.hpp"
#include "cli/doctor_command.hpp"
#include "cli/dump_command.hpp"
#include "cli/explain_command.hpp"
#include "cli/export_command.hpp"
#include "cli/installation.hpp"
#include "cli/map_command.hpp"
#include "cli/memory_command.hpp"
#include "cli/monitor/counter_sampler.hpp"
#include "cli/record_command.hpp"
#include "cli/report_command.hpp"
#include "cli/run_command.hpp"
#include "cli/starter_map.hpp"
#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr int kUsageError = 2;
const CLI::Validator kCount = CLI::Range(0, 1'000'000'000).description("");
constexpr const char* kCountersHelp =
    "Also sample the GPU's counters: memory traffic, and the use of tensor cores and multiprocessors";

void add_sampler(CLI::App& app, int& status) {
  auto words = std::make_shared<std::array<std::string, 3>>();
  CLI::App* command = app.add_subcommand(kSamplerCommand)->group("");
  for (std::string& word : *words)
    command->add_option("WORD" + std::to_string(&word - words->data()), word)->required();
  command->callback([words, &status] { status = std::apply(sample_counters, *words) ? 0 : 1; });
}

void add_check(CLI::App& app, int& status) {
  auto paths = std::make_shared<std::vector<std::string>>();
  CLI::App* command = app.add_subcommand("check", "Validate and summarise maps");
  command->add_option("MAP", *paths, "Map files, or folders of them")->required();
  command->footer("Example:\n  kernmark check model.kernmark.json maps/");
  command->callback([paths, &status] { status = check_maps(*paths); });
}

void add_run(CLI::App& app, const Command& words_after_dashes, int& status) {
  auto request = std::make_shared<RunRequest>();
  CLI::App* command =
      app.add_subcommand("run", "Profile a command, with the maps and the profiler's flags taken care of");
  command->add_option("-o,--output", request->folder,
                      "The folder for traces and maps; by default a new kernmark-out*");
  command->add_flag("--force", request->force, "Replace an earlier run in that folder");
  command
      ->add_option("--profiler", request->profiler,
                   "The default is nsys, or where that is missing cupti, the built-in recorder")
      ->transform(CLI::IsMember({"nsys", "cupti", "none"}, CLI::ignore_case));
  command->add_flag(
      "--paused", request->waits_for_start,
      "Use the built-in recorder, and wait for `kernmark record`, cudaProfilerStart or the API");
  command->add_option("--steps", request->steps, "Record only the steps from A up to but not including B")
      ->type_name("A:B")
      ->excludes("--paused")
      ->check([](const std::string& text) {
        const std::optional<StepRange> range = parse_step_range(text);
        return range && range->second > 1 ? "" : "give A:B with A below B, counting from 1, not " + text;
      });
  command
      ->add_option("--every", request->every,
                   "Record one step in N with the built-in recorder, and only time the others")
      ->type_name("N")
      ->excludes("--paused")
      ->check(CLI::Range(std::int64_t{1}, std::int64_t{1'000'000'000}).description(""));
  command->add_flag("--shapes", request->records_shapes,
                    "Also record the shapes and bytes of every eager PyTorch op, which slows the host down");
  command->add_flag("--counters", request->samples_counters, kCountersHelp);
  command->add_option("-m,--map", request->maps, "A further map, or a folder of maps")
      ->allow_extra_args(false);
  command
      ->add_option_function<std::vector<std::string>>(
          "--nsys-args",
          [request](const std::vector<std::string>& lines) {
            for (const std::string& line : lines)
              std::ranges::copy(CLI::detail::split_up(line), std::back_inserter(request->nsys_flags));
          },
          "Flags for `nsys profile`, which replace kernmark's of the same name")
      ->allow_extra_args(false);
  // CLI11 would read a word such as [a,b] as a list, so the command's own words never pass through it.
  command->prefix_command();
  command->footer(
      "The command follows --.\n\nExamples:\n  kernmark run -- python train.py\n"
      "  kernmark run --steps 100:110 -- python long_job.py\n"
      "  kernmark run --every 100 -- python long_job.py\n"
      "  kernmark run --paused -o job -- python serve.py\n"
      "  kernmark run --nsys-args='-c cudaProfilerApi' -- python serve.py\n"
      "  torchrun --nproc-per-node=8 --no-python kernmark run -o job -- python train.py");
  command->callback([request, command, &status, &words_after_dashes] {
    request->command = command->remaining();
    if (!request->command.empty() && request->command[0].starts_with('-'))
      throw CLI::ExtrasError(request->command);
    if (request->command.empty())
      request->command = words_after_dashes;
    else if (!words_after_dashes.empty())
      throw CLI::ValidationError("put -- before the command");
    if (request->command.empty()) throw CLI::RequiredError("A command after --");
    status = run_profiled(*request);
  });
}

void add_record(CLI::App& app, int& status) {
  auto request = std::make_shared<RecordRequest>();
  CLI::App* command = app.add_subcommand("record", "Record a running job for a while, and explain its step");
  command->add_option("DIR", request->folder, "The folder of a job that `kernmark run --paused` has started")
      ->required();
  command->add_option("-s,--seconds", request->seconds, "How long; the default is 5")
      ->check(CLI::Range(0.01, 86400.0).description(""));
  command->add_flag("--counters", request->samples_counters, kCountersHelp);
  command->footer("Example:\n  kernmark record job --seconds 5");
  command->callback([request, &status] {
    // It passes every comparison of a range.
    if (std::isnan(request->seconds))
      throw CLI::ValidationError("--seconds", "give a number from 0.01 to 86400");
    status = record(*request);
  });
}

void add_map(CLI::App& app) {
  auto request = std::make_shared<MapRequest>();
  CLI::App* command = app.add_subcommand("map", "Make a map from a compiler's output, without running it");
  command
      ->add_option("COMPILER", request->compiler,
                   "inductor, triton, xla, iree or dace; or trace, for a starter map to edit")
      ->required();
  command->add_option("INPUT", request->inputs, "The compiler's output: files or folders")->required();
  command->add_option("-o,--output", request->output, "The map to write; standard output by default");
  command->add_flag("--link-code", request->links_code,
                    "Point each site to its place in the compiler's output");
  command->footer("Example:\n  kernmark map inductor /tmp/torchinductor_$USER -o model.kernmark.json");
  command->callback([request] {
    normalised_word(request->compiler) == "trace" ? write_starter_map(*request) : make_map(*request);
  });
}

constexpr const char* kTraceHelp =
    "A .nsys-rep, its .sqlite export, a .kmrec recording, a trace of torch.profiler, or a folder of them";

void add_symbols_option(CLI::App& command, Sources& sources) {
  command
      .add_option("--symbols", sources.symbols,
                  "An unstripped copy of a program or library, or a folder of them, to name call stacks")
      ->allow_extra_args(false);
}

// Options take one value each, so that a trace may follow them.
void add_source_options(CLI::App& command, Sources& sources, std::optional<StepChoice>& steps) {
  command
      .add_option_function<std::string>(
          "--steps",
          [&steps](const std::string& text) {
            if (!(steps = StepChoice::parse(text)))
              throw CLI::ValidationError("--steps", "give steady, or A:B with A below B, not " + text);
          },
          "Only these steps: steady leaves out the warm-up, and A:B is from A up to but not including B")
      ->type_name("steady|A:B");
  command
      .add_option("-m,--map", sources.maps,
                  "A map or a folder of maps, to label launches that the trace does not")
      ->allow_extra_args(false);
  add_symbols_option(command, sources);
  command.add_option("--skip", sources.warm_up.invocations, "Leave out each program's first N invocations")
      ->check(kCount);
  command
      .add_option_function<std::string>(
          "--from", [&sources](const std::string& name) { sources.warm_up.ending_program = name; },
          "Leave out all that began before this program's first invocation that --skip keeps")
      ->type_name("PROGRAM");
}

void add_report_options(CLI::App& command, ReportRequest& request) {
  std::vector<std::string> formats;
  for (const Format& format : report_formats()) formats.emplace_back(format.name);
  const std::vector<std::string> parts(kPartNames.begin(), kPartNames.end());
  const auto position = [](const auto& names, const std::string& name) {
    return static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
  };

  add_source_options(command, request.sources, request.steps);
  command
      .add_option_function<std::string>(
          "-f,--format",
          [=, &request](const std::string& name) {
            request.format = report_formats()[position(formats, name)];
          },
          "The default is tree")
      ->transform(CLI::IsMember(formats, CLI::ignore_case));
  command.add_option("-o,--output", request.output, "The file to write; standard output by default");
  command
      .add_option_function<std::vector<std::string>>(
          "-g,--group-by",
          [=, &request](const std::vector<std::string>& names) {
            for (const std::string& name : names)
              request.grouping.parts.push_back(static_cast<Part>(position(parts, name)));
          },
          "The levels to show, outermost first, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember(parts, CLI::ignore_case));
  command.add_flag("--fold", request.grouping.folds,
                   "Add up equal layers: layers.0 and layers.1 become layers.*");
  command.add_option("--top", request.limits.children, "Show the N largest at each level")->check(kCount);
}

void add_report(CLI::App& app) {
  auto request = std::make_shared<ReportRequest>();
  CLI::App* command = app.add_subcommand("report", "Show GPU time by phase, module and buffer");
  command->add_option("TRACE", request->sources.traces, kTraceHelp)->required();
  add_report_options(*command, *request);
  command->add_option("-d,--depth", request->limits.depth, "Cut the tree or flame graph off at this depth")
      ->check(kCount);
  command->add_flag("--invocations", request->lists_invocations,
                    "List each invocation's host time, GPU time and idle gaps");
  command->footer(
      "Examples:\n  kernmark report report1.nsys-rep --skip 2 --fold\n"
      "  kernmark report kernmark-out --from jit_train_step\n"
      "  kernmark report plain.sqlite --map model.kernmark.json --format csv\n"
      "  kernmark report rank*.nsys-rep --format html -o flame.html");
  command->callback([request] { report(*request); });
}

void add_explain(CLI::App& app) {
  auto request = std::make_shared<ExplainRequest>();
  CLI::App* command = app.add_subcommand("explain", "Show where one step's time goes, and what to fix first");
  command->add_option("TRACE", request->sources.traces, kTraceHelp)->required();
  add_source_options(*command, request->sources, request->steps);
  command->add_option("-f,--format", request->format, "The default is text; brief is a few kB of JSON")
      ->transform(CLI::IsMember({"text", "json", "brief", "markdown", "html"}, CLI::ignore_case));
  command
      ->add_option_function<std::vector<std::string>>(
          "--peak",
          [request](const std::vector<std::string>& settings) {
            for (const std::string& setting : settings) {
              if (!request->peaks.set(setting))
                throw CLI::ValidationError(
                    "--peak",
                    "give a dtype or memory, and its rate a second, as in bfloat16=800e12, not " + setting);
            }
          },
          "A peak of the device: flops a second for a dtype, or bytes a second for memory")
      ->type_name("NAME=RATE")
      ->allow_extra_args(false);
  command
      ->add_option("--source-context", request->source_context,
                   "For html: also show this many lines of your source around each statement")
      ->check(CLI::Range(0, 100).description(""));
  command->add_option("-o,--output", request->output, "The file to write; standard output by default");
  command->footer(
      "Examples:\n  kernmark explain kernmark-out\n  kernmark explain kernmark-out --format html -o "
      "step.html\n  kernmark explain report1.nsys-rep --steps 100:110 "
      "--format json");
  command->callback([request] { explain(*request); });
}

void add_memory(CLI::App& app) {
  auto request = std::make_shared<MemoryReportRequest>();
  CLI::App* command =
      app.add_subcommand("memory", "Show what fills the GPU at the peak, and why a job ran out");
  command->add_option("TRACE", request->sources.traces, "A folder from `kernmark run`, or a trace in one")
      ->required();
  add_symbols_option(*command, request->sources);
  command->add_option("-f,--format", request->format, "The default is text")
      ->transform(CLI::IsMember({"text", "json", "html"}, CLI::ignore_case));
  command->add_option("-o,--output", request->output, "The file to write; standard output by default");
  command->footer(
      "Examples:\n  kernmark memory kernmark-out\n  kernmark memory kernmark-out --format html -o "
      "memory.html");
  command->callback([request] { report_memory(*request); });
}

void add_diff(CLI::App& app, int& status) {
  auto request = std::make_shared<DiffRequest>();
  request->limits.children = 20;
  CLI::App* command =
      app.add_subcommand("diff", "Show whether the step got slower from A to B, and which labels did");
  command
      ->add_option("TRACE", request->sources.traces,
                   "A and B. Each is a trace, a run's folder, or a folder of run folders")
      ->required();
  command->add_option("--vs", request->runs_of_b, "The runs of B; all of TRACE are then the runs of A");
  add_report_options(*command, *request);
  command
      ->add_option("--gate", request->gate,
                   "Exit with 3 if the step got slower by more than this, or with 4 if the runs cannot tell")
      ->type_name("PERCENT")
      ->check(CLI::Range(0.0, 1e6).description(""));
  command
      ->add_option("--gate-memory", request->memory_gate,
                   "Exit with 3 if the peak of memory grew by more than this, or with 4 if a run has none")
      ->type_name("PERCENT")
      ->check(CLI::Range(0.0, 1e6).description(""));
  command->footer(
      "Examples:\n  kernmark diff before after --gate 3\n"
      "  kernmark diff before-1 before-2 before-3 --vs after-1 after-2 after-3 --gate 5\n"
      "  kernmark diff before.nsys-rep after.nsys-rep --group-by phase,scope");
  command->callback([request, &status] {
    if (request->runs_of_b.empty() && request->sources.traces.size() != 2)
      throw CLI::ValidationError("TRACE",
                                 "give two, A and B; or put --vs between the runs of A and those of B");
    status = diff(*request);
  });
}

void add_export(CLI::App& app) {
  auto request = std::make_shared<ExportRequest>();
  CLI::App* command = app.add_subcommand("export", "Write every launch, with its label, to a SQLite file");
  command->add_option("TRACE", request->sources.traces, kTraceHelp)->required();
  add_source_options(*command, request->sources, request->steps);
  command->add_option("-o,--output", request->output, "The file to write")->required();
  command->footer(
      "Example:\n  kernmark export kernmark-out -o launches.sqlite\n"
      "  sqlite3 launches.sqlite 'SELECT scope, sum(gpu_ns) FROM launches GROUP BY scope'");
  command->callback([request] { export_launches(*request); });
}

void add_dump(CLI::App& app, int& status) {
  auto file = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("dump", "Print a recording's raw records, for developers");
  command->add_option("FILE", *file, "A .kmrec file")->required();
  command->footer("Example:\n  kernmark dump kernmark-out/trace-4242-000001.kmrec | grep ^operation");
  command->callback([file, &status] { status = dump(*file) ? 0 : 1; });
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
  app.add_flag_callback(
      "--skill-path",
      [] {
        std::cout << (python_package_parent() / "kernmark/skill").string() << '\n';
        throw CLI::Success();
      },
      "Print the folder of the skill that teaches a coding agent to use kernmark");
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  kernmark run -- python train.py\n  kernmark explain kernmark-out\n\nEach command has its "
      "own --help.");
  int status = 0;
  char** const end = argv + argc;
  char** const dashes =
      argc > 1 && argv[1] == std::string_view("run") ? std::find(argv, end, std::string_view("--")) : end;
  const Command words_after_dashes(std::min(dashes + 1, end), end);
  add_run(app, words_after_dashes, status);
  add_record(app, status);
  add_map(app);
  add_check(app, status);
  add_explain(app);
  add_memory(app);
  add_report(app);
  add_diff(app, status);
  add_export(app);
  add_dump(app, status);
  add_sampler(app, status);
  app.add_subcommand("doctor", "Say what is found or missing, and how to fix it")
      ->footer("Example:\n  kernmark doctor")
      ->callback(doctor);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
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
  kernmark::reserve_standard_streams();
  std::ios::sync_with_stdio(false);
  try {
    return kernmark::run(argc, argv);
  } catch (const std::exception& error) {
    kernmark::warn(error.what());
    return 1;
  }
}
