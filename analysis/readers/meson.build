# Reads what a profiler recorded.
uses = [trace, older, torch, system, sqlite, zlib, threads]
sources = files(
  'kineto.cpp',
  'kineto_json.cpp',
  'kineto_modules.cpp',
  'kineto_spans.cpp',
  'kineto_stacks.cpp',
  'kineto_work.cpp',
  'nsys_export.cpp',
  'nsys_gpu_metrics.cpp',
  'nsys_report.cpp',
  'open.cpp',
  'recorded_thread.cpp',
  'recording.cpp',
  'run_files.cpp',
  'sqlite.cpp',
)
readers = declare_dependency(
  link_with: static_library('readers', sources, dependencies: uses),
  dependencies: uses,
)
