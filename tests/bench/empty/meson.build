empty_driver = shared_library('cuda', 'driver.cpp', soversion: '1')
