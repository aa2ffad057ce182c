foreach name : ['map', 'recording', 'kineto', 'memory']
  # Any other build declares them only so that clang-tidy knows their flags.
  executable(
    name + '_fuzzer',
    name + '_fuzzer.cpp',
    dependencies: views,
    link_args: '-fsanitize=fuzzer',
    build_by_default: get_option('fuzzers'),
  )
endforeach
