# Gives the samples of a GPU's counters and clocks to its kernels and steps.
uses = [steps]
sources = files(
  'clocks.cpp',
  'kernel_rates.cpp',
  'rate_fit.cpp',
  'sampled_gpus.cpp',
  'shared_gpu.cpp',
)
counters = declare_dependency(
  link_with: static_library('counters', sources, dependencies: uses),
  dependencies: uses,
)
