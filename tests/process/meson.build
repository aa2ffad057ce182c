plugins = {}
foreach release, runtime : standin_runtimes
  plugins += {
    release: shared_library(
      'plugin' + release,
      'plugin.cpp',
      include_directories: standin_include,
      link_with: [standin_driver, runtime],
      dependencies: dl,
    ),
  }
endforeach

shared_module('plugin_static', 'plugin.cpp', include_directories: standin_include, link_with: [standin_driver, static_runtime], dependencies: dl)

puppet_core = static_library(
  'puppet',
  files('puppet.cpp', 'puppet_cuda.cpp', 'puppet_frames.cpp', 'puppet_graphs.cpp', 'puppet_hints.cpp', 'puppet_nvtx.cpp', 'puppet_process.cpp', 'puppet_recorder.cpp'),
  include_directories: [standin_include, public_include],
  dependencies: cuda_headers,
)
executable('puppet', link_whole: puppet_core, dependencies: [dl, threads])
# The same, with the driver and the runtime in the global scope from the start.
executable(
  'puppet_linked',
  link_whole: puppet_core,
  link_with: plugins['13'],
  dependencies: [dl, threads],
  override_options: ['b_asneeded=false'],
)

if finds_callers
  # The tests count on what the optimiser does with these, and on their debug information.
  as_shipped = {'override_options': ['optimization=2', 'debug=true']}
  solver_flags = ['-fomit-frame-pointer', '-g2']
  executable('solver', 'solver.cpp', cpp_args: solver_flags, link_with: [standin_driver, standin_fft], link_args: '-Wl,--build-id', dependencies: [cuda_headers, dl, threads], kwargs: as_shipped)
  foreach name, size : {'fluid': '256', 'solid': '1024'}
    shared_module('physics_' + name, 'physics.c', c_args: ['-DNAME=' + name, '-DSIZE=' + size], kwargs: as_shipped)
  endforeach
endif

shared_module('spy', 'spy.c', dependencies: dl, override_options: ['b_sanitize=none'])
shared_module('second_hook', 'second_hook.c', dependencies: dl, override_options: ['b_sanitize=none'])

# The jump to the real dlsym must not depend on the optimiser.
shared_module(
  'kernmark_unoptimised',
  hook_sources,
  dependencies: hooks,
  gnu_symbol_visibility: 'inlineshidden',
  kwargs: shim_link,
  override_options: ['optimization=0', 'debug=false'],
)
