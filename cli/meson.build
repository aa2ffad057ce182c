# The `kernmark` command: main, and a file for each of its commands.
uses = [run, cupti]
cli = declare_dependency(dependencies: uses)
command_sources = files(
  'check_command.cpp',
  'diff_command.cpp',
  'doctor_command.cpp',
  'dump_command.cpp',
  'explain_command.cpp',
  'export_command.cpp',
  'installation.cpp',
  'main.cpp',
  'map_command.cpp',
  'memory_command.cpp',
  'record_command.cpp',
  'report_command.cpp',
  'run_command.cpp',
  'run_environment.cpp',
  'starter_map.cpp',
)

installation_flags = []
foreach name, folder : {'LIBDIR': library_dir, 'PYTHONDIR': python_parent}
  relative = fs.relative_to(get_option('prefix') / folder, get_option('prefix') / command_dir)
  installation_flags += '-DKERNMARK_@0@_FROM_BINDIR="@1@"'.format(name, relative)
endforeach
