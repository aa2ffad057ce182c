subdir('standin')
executable('demo_program', 'demo/demo.cpp', dependencies: [cuda_headers, dl])

catch2 = dependency('catch2-with-main', required: false)
catch2_flags = ['-DKERNMARK_CATCH2_V3']
if not catch2.found()
  catch2 = dependency('catch2', version: '>=2.13', required: get_option('tests'))
  catch2_flags = []
endif
if get_option('tests').disabled() or not catch2.found()
  subdir_done()
endif

subdir('unit')
subdir('process')
subdir('bench')
