# In a folder of its own, so that only the tests that ask for it find it.
shared_library('nvidia-ml', 'nvml.cpp', soversion: '1')
