# Follows what the process holds on each GPU, and keeps its memory profile up to date.
uses = [formats, threads]
sources = files(
  'heap.cpp',
  'heap_report.cpp',
  'ledger.cpp',
)
allocations = declare_dependency(
  link_with: static_library('allocations', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
