# dlsym, cuGetProcAddress, and the entry points of the driver and the runtime.
uses = [context, patcher]
hooks = declare_dependency(dependencies: uses)
hook_sources = files(
  'blas_work.cpp',
  'callers.cpp',
  'cudnn_work.cpp',
  'dlsym.cpp',
  'endings.cpp',
  'fatal_signals.cpp',
  'graph_inspector.cpp',
  'graph_tracking.cpp',
  'kernel_names.cpp',
  'last_save.cpp',
  'libraries.cpp',
  'loader.cpp',
  'memory.cpp',
  'python_extension.cpp',
  'recorder.cpp',
  'runtime.cpp',
  'static_runtime.cpp',
  'table.cpp',
)
shim_link = {
  'link_args': static_cpp_runtime + [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,--gc-sections',
    # Wrappers that were handed out must stay valid, and lazy binding would take the loader's lock.
    '-Wl,-z,nodelete',
    '-Wl,-z,now',
  ],
  'link_depends': files('exports.map'),
}
