standin_include = include_directories('.')

# -Bsymbolic, like NVIDIA's libraries: their calls to themselves do not pass through a preload.
driver_link_args = ['-Wl,-Bsymbolic', '-Wl,--version-script=' + meson.current_source_dir() / 'driver.map']
driver_sources = files('driver.cpp', 'driver_device.cpp', 'driver_graphs.cpp', 'driver_memory.cpp')
standin_driver = shared_library('cuda', driver_sources, soversion: '1', link_args: driver_link_args, dependencies: [cuda_headers, dl, threads])
shared_module('old_driver', driver_sources, cpp_args: '-DSTANDIN_OLD_DRIVER', link_args: driver_link_args, dependencies: [cuda_headers, dl, threads])
shared_module('forwarding_driver', 'forwarding_driver.cpp', dependencies: dl)

standin_runtimes = {}
foreach release : ['12', '13']
  standin_runtimes += {
    release: shared_library(
      'cudart' + release,
      'runtime.cpp',
      cpp_args: '-DSTANDIN_RELEASE=' + release,
      link_args: ['-Wl,-Bsymbolic', '-Wl,--version-script=' + meson.current_source_dir() / 'runtime@0@.map'.format(release)],
      dependencies: dl,
    ),
  }
endforeach

static_runtime = static_library('cudart_static', 'runtime.cpp', cpp_args: '-DSTANDIN_RELEASE=13', gnu_symbol_visibility: 'hidden', pic: true)
shared_module('cublas', 'blas.cpp', link_with: static_runtime, link_args: '-s', dependencies: dl)
standin_fft = shared_library('cufft', 'fft.c', link_with: standin_driver, link_args: '-s', dependencies: cuda_headers)

shared_module('nvtx_tool', 'nvtx_tool.cpp', dependencies: cuda_headers)
subdir('nvml')
shared_library('cupti', 'cupti.cpp', 'cupti_pm_sampling.cpp', soversion: '13', link_with: standin_driver, link_args: '-Wl,-Bsymbolic', dependencies: [cuda_headers, dl, threads])

# The tests build their own copies; this one gives clang-tidy its flags.
shared_module('null_gpu', 'null_gpu.cpp', dependencies: [cuda_headers, dl], build_by_default: false)
