# Models a few steps by their dependencies, and gives their length after an edit.
uses = [account]
sources = files(
  'dependencies.cpp',
  'model_builder.cpp',
  'replay.cpp',
  'timeline.cpp',
)
replay = declare_dependency(
  link_with: static_library('replay', sources, dependencies: uses),
  dependencies: uses,
)
