# One file for each finding.
uses = [replay]
sources = files(
  'evidence.cpp',
  'exposed_communication.cpp',
  'exposed_copy.cpp',
  'fusion.cpp',
  'host_bound.cpp',
  'host_delays.cpp',
  'kernel_classes.cpp',
  'layout.cpp',
  'op_loop.cpp',
  'pageable_copy.cpp',
  'recompute.cpp',
  'rules.cpp',
  'slow_matmul.cpp',
  'syncs.cpp',
  'uncompiled.cpp',
  'unfused_attention.cpp',
)
rules = declare_dependency(
  link_with: static_library('rules', sources, dependencies: uses),
  dependencies: uses,
)
