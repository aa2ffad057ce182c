# What one side writes and the other reads. Each format's writer is beside its reader.
uses = [match]
sources = files(
  'call_stack.cpp',
  'definitions.cpp',
  'dictionary.cpp',
  'launchers.cpp',
  'manifest.cpp',
  'memory_profile.cpp',
  'range_attributes.cpp',
  'record_requests.cpp',
  'recording_file.cpp',
  'recording_reader.cpp',
  'recording_writer.cpp',
  'source_line.cpp',
  'workload.cpp',
)
formats = declare_dependency(
  link_with: static_library('formats', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
