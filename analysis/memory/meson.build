# Reads memory profiles, and says what they mean: the headroom, a leak, and why a job ran out.
uses = [account]
sources = files(
  'gpu_memory.cpp',
  'memory_files.cpp',
  'out_of_memory.cpp',
)
memory = declare_dependency(
  link_with: static_library('memory', sources, dependencies: uses),
  dependencies: uses,
)
