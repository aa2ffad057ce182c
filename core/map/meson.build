# The map's model and its parser.
uses = [base]
sources = files(
  'builder.cpp',
  'files.cpp',
  'image_id.cpp',
  'json_position.cpp',
  'kernel_name.cpp',
  'parser.cpp',
)
map = declare_dependency(
  link_with: static_library('map', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
