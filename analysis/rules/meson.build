# One file for each finding.
uses = [replay, memory]
sources = files(
  'between_replays.cpp',
  'evidence.cpp',
  'exposed_communication.cpp',
  'exposed_copy.cpp',
  'fusion.cpp',
  'host_bound.cpp',
  'host_delays.cpp',
  'kernel_classes.cpp',
  'layout.cpp',
  'memory_growth.cpp',
  'op_loop.cpp',
  'padding.cpp',
  'pageable_copy.cpp',
  'recompute.cpp',
  'rules.cpp',
  'sampler.cpp',
  'slow_matmul.cpp',
  'syncs.cpp',
  'uncaptured.cpp',
  'uncompiled.cpp',
  'underfilled.cpp',
  'unfused_attention.cpp',
)
rules = declare_dependency(
  link_with: static_library('rules', sources, dependencies: uses),
  dependencies: uses,
)
