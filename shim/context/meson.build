# Joins the parts into each thread's context, and serves the hooks and the C API.
uses = [label_sources, sampler, graph]
sources = files(
  'allocations.cpp',
  'api.cpp',
  'framework_api.cpp',
  'graphs.cpp',
  'launch.cpp',
  'node_labels.cpp',
  'thread_state.cpp',
)
context = declare_dependency(
  link_whole: static_library('context', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
