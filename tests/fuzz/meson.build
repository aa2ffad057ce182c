foreach name : ['map', 'recording']
  executable(name + '_fuzzer', name + '_fuzzer.cpp', dependencies: reporting, link_args: '-fsanitize=fuzzer')
endforeach
