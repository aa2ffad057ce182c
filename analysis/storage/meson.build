# Containers whose memory does not grow with the trace.
uses = [base]
sources = files(
  'record_store.cpp',
  'scratch_file.cpp',
)
storage = declare_dependency(
  link_with: static_library('storage', sources, dependencies: uses),
  dependencies: uses,
)
