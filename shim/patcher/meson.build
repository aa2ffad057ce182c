# A library of its own, which redirects calls to a static runtime. The hooks load it, and so need only its header.
uses = [headers]
patcher = declare_dependency(dependencies: uses)
patcher_sources = files('elf_file.cpp', 'patcher.cpp')
