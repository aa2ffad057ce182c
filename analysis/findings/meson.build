# Gathers the accounts and findings of all processes, and compares runs.
uses = [rules]
sources = files(
  'comparison.cpp',
  'explanation.cpp',
  'noise.cpp',
  'serving.cpp',
)
findings = declare_dependency(
  link_with: static_library('findings', sources, dependencies: uses),
  dependencies: uses,
)
