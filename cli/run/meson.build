# What `kernmark run` needs to start a program and to keep its run folder.
uses = [views, monitor]
sources = files(
  'closing_summary.cpp',
  'host_facts.cpp',
  'iree_modules.cpp',
  'nsys_command.cpp',
  'profiler_choice.cpp',
  'run_folder.cpp',
  'running_job.cpp',
  'signal_witness.cpp',
  'supervisor.cpp',
)
run = declare_dependency(
  link_with: static_library('run', sources, dependencies: uses),
  dependencies: uses,
)
