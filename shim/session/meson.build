# The state of the process: its options, maps, steps and sink.
uses = [sinks, allocations, threads]
sources = files(
  'launch_advice.cpp',
  'map_store.cpp',
  'options.cpp',
  'pause.cpp',
  'session.cpp',
  'statistics.cpp',
  'step_marks.cpp',
)
session = declare_dependency(
  link_with: static_library('session', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
