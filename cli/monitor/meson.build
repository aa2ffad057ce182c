# Samples the GPUs' clocks and counters, from outside the profiled processes.
uses = [system, cupti, threads]
sources = files(
  'counter_sampler.cpp',
  'gpu_monitor.cpp',
  'nvml.cpp',
  'pm_sampling.cpp',
  'samples_file.cpp',
)
monitor = declare_dependency(
  link_with: static_library('monitor', sources, dependencies: uses),
  dependencies: uses,
)
