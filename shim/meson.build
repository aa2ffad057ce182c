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
      'map/checksum.cpp',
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
      'session/log.cpp',
    ),
    include_directories: shim_include,
    gnu_symbol_visibility: 'inlineshidden',
    override_options: in_host_options,
    pic: true,
  ),
)

shim_sources = files(
  'hooks/dlsym.cpp',
  'hooks/graph_inspector.cpp',
  'hooks/graph_tracking.cpp',
  'hooks/kernel_names.cpp',
  'hooks/loader.cpp',
  'hooks/recorder.cpp',
  'hooks/runtime.cpp',
  'hooks/static_runtime.cpp',
  'hooks/table.cpp',
  'ranges/nvtx.cpp',
  'session/api.cpp',
  'session/graphs.cpp',
  'session/launch.cpp',
  'session/kernel_cache.cpp',
  'session/map_store.cpp',
  'session/options.cpp',
  'session/python_api.cpp',
  'session/session.cpp',
  'session/statistics.cpp',
  'session/thread_state.cpp',
  'session/user_scopes.cpp',
)

patcher_sources = files('patcher/elf_file.cpp', 'patcher/patcher.cpp')

# What the command and the unit tests use too.
recorder_core = declare_dependency(
  dependencies: [cuda_headers, dl],
  link_with: static_library(
    'kernmark_recorder_core',
    files(
      'recorder/block_encoder.cpp',
      'recorder/capture_ranges.cpp',
      'recorder/cupti_library.cpp',
      'recorder/cupti_search.cpp',
      'recorder/period_file.cpp',
      'recorder/thread_log.cpp',
    ),
    dependencies: [core, cuda_headers],
    gnu_symbol_visibility: 'inlineshidden',
    override_options: in_host_options,
    pic: true,
  ),
)
recorder_sources = files(
  'recorder/activity.cpp',
  'recorder/control.cpp',
  'recorder/host.cpp',
  'recorder/nvtx_payloads.cpp',
  'recorder/nvtx_tool.cpp',
  'recorder/periods.cpp',
  'recorder/process_ranges.cpp',
  'recorder/recorder.cpp',
  'recorder/subscription.cpp',
  'recorder/writer_thread.cpp',
)
recorder_exports = files('recorder/exports.map')
recorder_link_args = [
  '-Wl,--version-script=' + meson.current_source_dir() / 'recorder/exports.map',
  '-Wl,--gc-sections',
  '-Wl,-z,nodelete',
]

shim_exports = files('exports.map')
shim_link_args = [
  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  '-Wl,--gc-sections',
  # Wrappers that were handed out must stay valid, and lazy binding would take the loader's lock.
  '-Wl,-z,nodelete',
  '-Wl,-z,now',
]
