# Texts, frames, checksums, paths and messages.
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
