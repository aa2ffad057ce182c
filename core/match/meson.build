# Takes launches, and finds their call sites.
uses = [map]
sources = files(
  'catalog.cpp',
  'hinted_run.cpp',
  'matcher.cpp',
  'route.cpp',
)
match = declare_dependency(
  link_with: static_library('match', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
