command_sources = files(
  'attribution/attribute.cpp',
  'attribution/launches.cpp',
  'attribution/node_origins.cpp',
  'attribution/profiles.cpp',
  'attribution/range_sweep.cpp',
  'attribution/replays.cpp',
  'attribution/report_maps.cpp',
  'attribution/scope_runs.cpp',
  'attribution/warm_up.cpp',
  'check.cpp',
  'doctor.cpp',
  'main.cpp',
  'map_command.cpp',
  'report/diff.cpp',
  'report/grouping.cpp',
  'report/invocations.cpp',
  'report/perfetto.cpp',
  'report/summary.cpp',
  'report/summary_formats.cpp',
  'report/table.cpp',
  'report/tree.cpp',
  'report_command.cpp',
  'run/nsys_command.cpp',
  'run/run_folder.cpp',
  'run/supervisor.cpp',
  'run_command.cpp',
  'starter_map.cpp',
  'support/installation.cpp',
  'support/output.cpp',
  'support/process.cpp',
  'support/progress.cpp',
  'trace/nsys_export.cpp',
  'trace/open.cpp',
  'trace/recorded_thread.cpp',
  'trace/recording.cpp',
  'trace/sqlite.cpp',
  'trace/trace.cpp',
)
command_sources += configure_file(
  input: 'report/flame_graph_page.hpp.in',
  output: 'flame_graph_page.hpp',
  configuration: {'PAGE': fs.read('report/flame_graph.html')},
)

python_install_dir = get_option('datadir') / 'kernmark' / 'python'
up_from_bindir = ''
foreach part : get_option('bindir').split('/')
  up_from_bindir += '../'
endforeach

command_dependencies = [
  core,
  recorder_core,
  dependency('sqlite3'),
  declare_dependency(
    include_directories: include_directories('.'),
    compile_args: [
      '-DKERNMARK_LIBDIR_FROM_BINDIR="@0@"'.format(up_from_bindir / get_option('libdir')),
      '-DKERNMARK_PYTHONDIR_FROM_BINDIR="@0@"'.format(up_from_bindir / python_install_dir),
    ],
  ),
]
