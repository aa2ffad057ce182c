project(
  'kernmark',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3.0',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

add_project_arguments('-DKERNMARK_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
# Aggregates with default member values are often initialised in part.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

cuda_include = get_option('toolkit_include')
if cuda_include.length() == 0
  search = run_command('scripts/find-cuda-headers', check: false)
  if search.returncode() != 0
    error('cuda.h, nvtx3/ and CUPTI\'s headers were not found. Run scripts/setup, or pass -Dtoolkit_include=DIR.')
  endif
  cuda_include = search.stdout().strip().split('\n')
endif
cuda_flags = []
foreach folder : cuda_include
  cuda_flags += ['-isystem' + folder]
endforeach
cuda_headers = declare_dependency(compile_args: cuda_flags)

# Headers only, and their packages' own flags are of no use here.
foreach header : ['rapidjson/reader.h', 'CLI/CLI.hpp', 'protozero/pbf_writer.hpp']
  if not cpp.has_header(header)
    error(header + ' was not found. Run scripts/setup, or install rapidjson-dev, libcli11-dev and libprotozero-dev.')
  endif
endforeach

threads = dependency('threads')
dl = cpp.find_library('dl', required: false)
public_include = include_directories('include')
is_sanitized = get_option('b_sanitize') != 'none'
static_cpp_runtime = is_sanitized ? [] : ['-static-libstdc++', '-static-libgcc']
# A failed assertion would end the program that the shim is in.
in_host_options = is_sanitized ? [] : ['b_ndebug=true']

if get_option('wheel')
  python_parent = import('python').find_installation(pure: false).get_install_dir()
  library_dir = python_parent / 'kernmark' / 'native'
  command_dir = library_dir
  header_dir = python_parent / 'kernmark' / 'include'
else
  python_parent = get_option('datadir') / 'kernmark' / 'python'
  library_dir = get_option('libdir')
  command_dir = get_option('bindir')
  header_dir = get_option('includedir')
  import('pkgconfig').generate(
    name: 'kernmark',
    description: 'Scopes and hints for kernmark. The library itself is preloaded, not linked.',
    libraries: '-ldl',
    subdirs: '.',
    variables: ['preload=${prefix}' / library_dir / 'libkernmark.so'],
  )
endif

subdir('shim')
if get_option('command')
  subdir('tools')
endif
if get_option('fuzzers')
  subdir('tests/fuzz')
  subdir_done()
endif
subdir('scripts')

# Declared here so that they land at the top of the build folder.
shim = shared_library(
  'kernmark',
  shim_sources,
  dependencies: [core, cuda_headers, threads, dl],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: static_cpp_runtime + shim_link_args,
  link_depends: shim_exports,
  override_options: in_host_options,
  install: true,
  install_dir: library_dir,
)
shared_module(
  'kernmark_recorder',
  recorder_sources,
  dependencies: [recorder_core, core, threads],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: static_cpp_runtime + recorder_link_args,
  link_depends: recorder_exports,
  override_options: in_host_options,
  install: true,
  install_dir: library_dir,
)
capstone = dependency('capstone', static: true, required: false)
if host_machine.cpu_family() == 'x86_64' and capstone.found()
  shared_module(
    'kernmark_patcher',
    patcher_sources,
    include_directories: shim_include,
    dependencies: capstone.as_system(),
    gnu_symbol_visibility: 'inlineshidden',
    link_args: static_cpp_runtime + ['-Wl,--exclude-libs,ALL', '-Wl,--gc-sections'],
    install: true,
    install_dir: library_dir,
  )
endif
if get_option('command')
  executable(
    'kernmark',
    command_sources,
    dependencies: [reporting, recorder_core],
    cpp_args: installation_flags,
    link_args: static_cpp_runtime,
    install: true,
    install_dir: command_dir,
  )
endif
install_subdir('include/kernmark', install_dir: header_dir)

if not get_option('wheel')
  subdir('tests')
endif
