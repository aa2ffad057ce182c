# Reads a Python thread's stack from inside an op or a launch.
uses = [base, python_api]
python_sources = files('objects.cpp', 'stack.cpp')
python = declare_dependency(dependencies: uses)
