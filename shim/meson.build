shim_include = include_directories('.')

# The part that knows no CUDA and no NVTX, shared with the command and the unit tests.
core = declare_dependency(
  include_directories: [shim_include, public_include],
  link_with: static_library(
    'kernmark_core',
    files(
      'graph/executable.cpp',
      'graph/graph_book.cpp',
      'graph/node_table_reader.cpp',
      'graph/node_table_writer.cpp',
      'map/builder.cpp',
      'map/files.cpp',
      'map/image_id.cpp',
      'map/json_position.cpp',
      'map/kernel_name.cpp',
      'map/parser.cpp',
      'map/printable.cpp',
      'map/text_pool.cpp',
      'match/catalog.cpp',
      'match/hinted_run.cpp',
      'match/matcher.cpp',
      'match/route.cpp',
      'ranges/granularity.cpp',
    ),
    include_directories: shim_include,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  ),
)

shim_sources = files(
  'hooks/dlsym.cpp',
  'hooks/graph_inspector.cpp',
  'hooks/graph_tracking.cpp',
  'hooks/kernel_names.cpp',
  'hooks/loader.cpp',
  'hooks/runtime.cpp',
  'hooks/static_runtime.cpp',
  'hooks/table.cpp',
  'ranges/nvtx.cpp',
  'session/api.cpp',
  'session/graphs.cpp',
  'session/launch.cpp',
  'session/kernel_cache.cpp',
  'session/log.cpp',
  'session/map_store.cpp',
  'session/options.cpp',
  'session/python_api.cpp',
  'session/session.cpp',
  'session/statistics.cpp',
  'session/thread_state.cpp',
  'session/user_scopes.cpp',
)

patcher_sources = files('patcher/elf_file.cpp', 'patcher/patcher.cpp')

shim_exports = files('exports.map')
shim_link_args = [
  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  '-Wl,--gc-sections',
  # Wrappers that were handed out must stay valid, and lazy binding would take the loader's lock.
  '-Wl,-z,nodelete',
  '-Wl,-z,now',
]
