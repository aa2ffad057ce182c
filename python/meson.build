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

caches = []
foreach package : ['.', 'emitters', 'emitters/inductor', 'emitters/iree', 'emitters/xla', 'live', 'live/engines', 'live/pytorch', 'live/xla', 'startup']
  caches += package / '__pycache__'
endforeach
install_subdir('kernmark', install_dir: python_parent, exclude_directories: caches)
