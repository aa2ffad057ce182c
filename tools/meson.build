command_sources = files(
  'check.cpp',
  'installation.cpp',
  'main.cpp',
  'map_command.cpp',
)

python_install_dir = get_option('datadir') / 'kernmark' / 'python'
up_from_bindir = ''
foreach part : get_option('bindir').split('/')
  up_from_bindir += '../'
endforeach

command_dependencies = [
  core,
  declare_dependency(
    include_directories: include_directories('.'),
    compile_args: [
      '-DKERNMARK_LIBDIR_FROM_BINDIR="@0@"'.format(up_from_bindir / get_option('libdir')),
      '-DKERNMARK_PYTHONDIR_FROM_BINDIR="@0@"'.format(up_from_bindir / python_install_dir),
    ],
  ),
]
