# Gives each moment of a step to one use.
uses = [counters]
sources = files(
  'account.cpp',
  'bound.cpp',
  'communication_kernels.cpp',
  'devices.cpp',
  'host_timeline.cpp',
  'idle_causes.cpp',
  'late_ranks.cpp',
  'peaks.cpp',
  'profiling_cost.cpp',
  'roofline.cpp',
)
account = declare_dependency(
  link_with: static_library('account', sources, dependencies: uses),
  dependencies: uses,
)
