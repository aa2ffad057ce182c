# Follows what each CUDA graph holds.
uses = [formats]
sources = files(
  'executable.cpp',
  'graph_registry.cpp',
)
graph = declare_dependency(
  link_with: static_library('graph', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
