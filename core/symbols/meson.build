# Turns addresses into functions and lines, and a call stack into the part of it that a reader wants.
uses = [formats, libdw]
sources = files('call_path.cpp', 'debug_info.cpp', 'function_names.cpp', 'object_file.cpp')
symbols = declare_dependency(
  link_with: static_library('symbols', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
