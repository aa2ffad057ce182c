# Follows what PyTorch is running: its modules, ops and phases. Python loads it as an extension.
# It calls the shim only through the table in sources/framework.hpp, so it takes no more than headers from there.
uses = [python, torch, label_sources]
pytorch = [python, torch, label_sources.partial_dependency(includes: true), dl, threads]
pytorch_sources = python_sources + gil_helper_sources + files(
  'allocation_sites.cpp',
  'allocator.cpp',
  'census.cpp',
  'extension.cpp',
  'forward_log.cpp',
  'frame_watch.cpp',
  'functions.cpp',
  'learned_ops.cpp',
  'module_tree.cpp',
  'op_switch.cpp',
  'recall.cpp',
  'sharded_layers.cpp',
  'source_lines.cpp',
  'stack_reader.cpp',
  'threads.cpp',
  'tracker.cpp',
)
