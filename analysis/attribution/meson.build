# Gives each launch its label.
uses = [readers]
sources = files(
  'attribute.cpp',
  'launches.cpp',
  'node_origins.cpp',
  'profiles.cpp',
  'range_sweep.cpp',
  'replays.cpp',
  'report_maps.cpp',
  'scope_runs.cpp',
  'warm_up.cpp',
)
attribution = declare_dependency(
  link_with: static_library('attribution', sources, dependencies: uses),
  dependencies: uses,
)
