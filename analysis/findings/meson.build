# Accounts for the time of a step, finds what costs the most, and compares runs.
uses = [steps]
sources = files(
  'account.cpp',
  'communication_kernels.cpp',
  'comparison.cpp',
  'devices.cpp',
  'explanation.cpp',
  'findings.cpp',
  'host_timeline.cpp',
  'idle_causes.cpp',
  'late_ranks.cpp',
  'noise.cpp',
  'peaks.cpp',
  'profiling_cost.cpp',
  'roofline.cpp',
)
findings = declare_dependency(
  link_with: static_library('findings', sources, dependencies: uses),
  dependencies: uses,
)
