project(
  'kernmark',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3.0',
  default_options: [
    'cpp_std=c++20',
    'c_std=gnu11',
    'buildtype=debugoptimized',
    'warning_level=2',
    # With --unity=on, each target is then compiled as one file.
    'unity_size=100',
  ],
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
header_libraries = {
  'boost/unordered/unordered_flat_map.hpp': 'Boost 1.81 or later',
  'CLI/CLI.hpp': 'CLI11',
  'fmt/format.h': 'fmt',
  'protozero/pbf_writer.hpp': 'protozero',
  'utf8cpp/utf8.h': 'utfcpp',
  'xxhash.h': 'xxHash',
}
foreach header, library : header_libraries
  if not cpp.has_header(header)
    error(header + ' was not found. Run scripts/setup, or install the headers of ' + library + '.')
  endif
endforeach
add_project_arguments('-DFMT_HEADER_ONLY', '-DXXH_INLINE_ALL', language: 'cpp')
# With these the linker can leave out the parts of those libraries that the shim does not use.
add_project_arguments('-ffunction-sections', '-fdata-sections', language: 'cpp')

threads = dependency('threads')
dl = cpp.find_library('dl', required: false)
public_include = include_directories('include')
# Includes name their file from the root.
headers = declare_dependency(include_directories: [include_directories('.'), public_include])
is_sanitized = get_option('b_sanitize') != 'none'
static_cpp_runtime = is_sanitized ? [] : ['-static-libstdc++', '-static-libgcc']
# A failed assertion would end the program that the shim is in.
in_host = {'override_options': is_sanitized ? [] : ['b_ndebug=true'], 'gnu_symbol_visibility': 'inlineshidden'}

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

# Each folder is a target, and `uses` in its meson.build says what it may include. scripts/check-includes holds it to that.
foreach folder : ['base', 'map', 'match', 'formats', 'torch']
  subdir('core' / folder)
endforeach
# The libraries can be built without it, and then find no callers.
libdw = dependency('libdw', required: get_option('command') ? true : get_option('callers'))
if libdw.found()
  subdir('core/symbols')
endif
if get_option('command')
  sqlite = dependency('sqlite3')
  zlib = dependency('zlib')
  reading = ['system', 'storage', 'trace', 'readers/older', 'readers', 'attribution', 'steps']
  foreach folder : reading + ['counters', 'account', 'memory', 'replay', 'rules', 'findings', 'views']
    subdir('analysis' / folder)
  endforeach
endif
if get_option('fuzzers')
  subdir('tests/fuzz')
  subdir_done()
endif
foreach folder : ['graph', 'sinks', 'allocations', 'session', 'sources', 'sampler', 'context', 'patcher', 'hooks', 'cupti', 'recorder']
  subdir('shim' / folder)
endforeach
if get_option('command')
  subdir('cli/monitor')
  subdir('cli/run')
  subdir('cli')
endif
subdir('python')

# Declared here so that they land at the top of the build folder.
installed_library = in_host + {'install': true, 'install_dir': library_dir}
shim = shared_library('kernmark', hook_sources, dependencies: hooks, kwargs: installed_library + shim_link)
shared_module('kernmark_recorder', dependencies: recorder, kwargs: installed_library + recorder_link)
# These lie beside the shim, since all must be of one build. Without them, eager code is not labelled, and the Python API
# falls back on ctypes.
python_headers = dependency('python3', version: '>=3.10', required: false)
if python_headers.found() and get_option('command')
  python_api = python_headers.partial_dependency(compile_args: true, includes: true).as_system()
  subdir('shim/python')
  subdir('shim/pytorch')
  extension = installed_library + {'name_prefix': '', 'name_suffix': 'abi3.so'}
  cpp_extension = extension + {'link_args': static_cpp_runtime + extension_link_args}
  shared_module('kernmark_pytorch', pytorch_sources, dependencies: pytorch, kwargs: cpp_extension)
  shared_module('kernmark_callers', python_callers_sources, dependencies: [python, formats, dl], kwargs: cpp_extension)
  shared_module('kernmark_extension', 'python/extension.c', dependencies: [headers, python_api, dl], kwargs: extension)
endif
finds_callers = host_machine.cpu_family() == 'x86_64' and libdw.found()
if finds_callers
  subdir('shim/callers')
  shared_module(
    'callers',
    callers_sources,
    name_prefix: 'libkernmark_',
    dependencies: callers,
    link_args: static_cpp_runtime + callers_link_args,
    kwargs: installed_library,
  )
endif
capstone = dependency('capstone', static: true, required: false)
if host_machine.cpu_family() == 'x86_64' and capstone.found()
  shared_module(
    'kernmark_patcher',
    patcher_sources,
    dependencies: [patcher, capstone.as_system()],
    link_args: static_cpp_runtime + ['-Wl,--exclude-libs,ALL', '-Wl,--gc-sections'],
    kwargs: installed_library,
  )
endif
if get_option('command')
  executable(
    'kernmark',
    command_sources,
    dependencies: cli,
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
