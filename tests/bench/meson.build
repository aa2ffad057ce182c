executable('hinted_step', 'hinted_step.cpp', include_directories: public_include, dependencies: [cuda_headers, dl])
shared_module('cupti_floor', 'cupti_floor.cpp', dependencies: cupti, link_args: static_cpp_runtime)

# In a folder of its own, so that the benchmark finds the real driver unless it is told otherwise.
subdir('empty')
executable(
  'launch_cost',
  'launch_cost.cpp',
  include_directories: public_include,
  link_args: [empty_driver.full_path()],
  link_depends: empty_driver,
  dependencies: [cuda_headers, dl, threads],
)
