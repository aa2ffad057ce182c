# Texts, frames, checksums, paths, messages and the loaded libraries.
uses = [headers]
sources = files(
  'boost_json.cpp',
  'checksum.cpp',
  'json_writer.cpp',
  'messages.cpp',
  'paths.cpp',
  'printable.cpp',
  'text_pool.cpp',
)
base = declare_dependency(
  link_with: static_library('base', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
