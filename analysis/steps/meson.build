# Cuts a process's launches into steps, sorts those into kinds, and hands both tables to a view.
uses = [attribution]
sources = files(
  'batch.cpp',
  'cuts.cpp',
  'engine_steps.cpp',
  'kinds.cpp',
  'loop.cpp',
  'main_loop.cpp',
  'outline.cpp',
  'step_choice.cpp',
  'step_roles.cpp',
  'step_table.cpp',
  'symbols.cpp',
  'view.cpp',
)
steps = declare_dependency(
  link_with: static_library('steps', sources, dependencies: uses),
  dependencies: uses,
)
