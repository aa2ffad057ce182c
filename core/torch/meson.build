# What PyTorch's op names and arguments mean, for the tracker and for the importer of torch.profiler's traces.
uses = [formats]
# The build folder has a copy of this header too, which can be out of date.
# include_directories would find the build folder's copy of the header first, which may be out of date.
op_hooks = declare_dependency(compile_args: '-I' + meson.project_source_root() / 'python/kernmark/live/pytorch')
sources = files('op_names.cpp', 'op_work.cpp')
torch = declare_dependency(
  link_with: static_library('torch_ops', sources, dependencies: uses + op_hooks, kwargs: in_host),
  dependencies: uses + op_hooks,
)
