tools_include = include_directories('.')
flame_graph_page = configure_file(
  input: 'report/flame_graph_page.hpp.in',
  output: 'flame_graph_page.hpp',
  configuration: {'PAGE': fs.read('report/flame_graph.html')},
)
sqlite = dependency('sqlite3')

# From a trace to a report. The fuzzers use it too.
reporting = declare_dependency(
  include_directories: tools_include,
  dependencies: [core, sqlite],
  link_with: static_library(
    'kernmark_reporting',
    flame_graph_page,
    files(
      'attribution/attribute.cpp',
      'attribution/launches.cpp',
      'attribution/node_origins.cpp',
      'attribution/profiles.cpp',
      'attribution/range_sweep.cpp',
      'attribution/replays.cpp',
      'attribution/report_maps.cpp',
      'attribution/scope_runs.cpp',
      'attribution/warm_up.cpp',
      'report/diff.cpp',
      'report/folding.cpp',
      'report/grouping.cpp',
      'report/invocations.cpp',
      'report/perfetto.cpp',
      'report/summary.cpp',
      'report/summary_formats.cpp',
      'report/table.cpp',
      'report/tree.cpp',
      'run/manifest.cpp',
      'support/output.cpp',
      'support/process.cpp',
      'support/progress.cpp',
      'trace/nsys_export.cpp',
      'trace/open.cpp',
      'trace/recorded_thread.cpp',
      'trace/recording.cpp',
      'trace/sqlite.cpp',
      'trace/trace.cpp',
    ),
    dependencies: [core, sqlite],
  ),
)

command_sources = files(
  'check.cpp',
  'doctor.cpp',
  'main.cpp',
  'map_command.cpp',
  'report_command.cpp',
  'run/closing_summary.cpp',
  'run/host_facts.cpp',
  'run/launchers.cpp',
  'run/nsys_command.cpp',
  'run/run_folder.cpp',
  'run/signal_witness.cpp',
  'run/supervisor.cpp',
  'run_command.cpp',
  'starter_map.cpp',
  'support/installation.cpp',
)

installation_flags = []
foreach name, folder : {'LIBDIR': library_dir, 'PYTHONDIR': python_parent}
  relative = fs.relative_to(get_option('prefix') / folder, get_option('prefix') / command_dir)
  installation_flags += '-DKERNMARK_@0@_FROM_BINDIR="@1@"'.format(name, relative)
endforeach
