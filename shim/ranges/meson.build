# Turns labels into ranges. It is the shim's only caller of NVTX.
uses = [formats, cuda_headers, dl]
sources = files(
  'granularity.cpp',
  'nvtx.cpp',
)
ranges = declare_dependency(
  link_with: static_library('ranges', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
