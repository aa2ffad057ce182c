# The Python package is copied on every build, so that a build folder works wherever it is carried.
custom_target(
  'python_package',
  output: 'kernmark',
  command: [
    find_program('python3'),
    '-c',
    'import shutil, sys; shutil.copytree(*sys.argv[1:], ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)',
    meson.current_source_dir() / 'kernmark',
    '@OUTPUT@',
  ],
  build_by_default: true,
  build_always_stale: true,
)
install_subdir(
  'kernmark',
  install_dir: python_install_dir,
  exclude_directories: ['__pycache__', 'emitters/__pycache__', 'emitters/iree/__pycache__', 'emitters/xla/__pycache__', 'live/__pycache__', 'startup/__pycache__', 'emitters/inductor/__pycache__'],
)
