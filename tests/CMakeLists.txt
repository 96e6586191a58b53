find_package(doctest CONFIG REQUIRED)

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)

# One test program per folder, made of every source file in it.
function(dendro_tests folder library)
  add_executable(${folder}_tests)
  dendro_sources(${folder}_tests ${folder})
  target_link_libraries(${folder}_tests PRIVATE test_main ${library})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

dendro_tests(base dendro_base)
dendro_tests(ring dendro_ring)
dendro_tests(storage dendro_storage)
dendro_tests(sim dendro_service)
dendro_tests(formats dendro_formats)
dendro_tests(http dendro_http)

add_library(fault_shim MODULE support/fault_shim.cpp)

# Each source file in bench/ is a program.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
foreach(source IN LISTS bench_sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_precompile_headers(bench_${name} REUSE_FROM dendro_precompiled)
  target_link_libraries(bench_${name} PRIVATE dendro_http)
endforeach()

# Each source file in fuzz/ is a libFuzzer program. Other builds know them only so that they are linted.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
if(DENDRO_FUZZ)
  add_custom_target(fuzzers)
endif()
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  if(DENDRO_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_precompile_headers(fuzz_${name} REUSE_FROM dendro_precompiled)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
    # A brief run, with long inputs from the start. A run of peer_frames is the life of two nodes, so it has fewer.
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=$<IF:$<STREQUAL:${name},peer_frames>,200,2000>
      -max_len=256 -len_control=0 -verbosity=0)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE dendro_formats dendro_net)
endforeach()
