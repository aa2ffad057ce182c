# Follows what the process holds on each GPU, and keeps its memory profile up to date.
uses = [formats, threads]
sources = files(
  'heap.cpp',
  'heap_report.cpp',
  'ledger.cpp',
)
memory = declare_dependency(
  link_with: static_library('memory', sources, dependencies: uses, kwargs: in_host),
  dependencies: uses,
)
