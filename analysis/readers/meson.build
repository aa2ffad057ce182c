# Reads what a profiler recorded.
uses = [formats, system, sqlite]
sources = files(
  'nsys_export.cpp',
  'open.cpp',
  'recorded_thread.cpp',
  'recording.cpp',
  'sqlite.cpp',
  'trace.cpp',
)
readers = declare_dependency(
  link_with: static_library('readers', sources, dependencies: uses),
  dependencies: uses,
)
