# Most of the time that a source file takes goes into headers, and into templates that its neighbours use too. So the
# files of a library are compiled as one unit, in which the names in their unnamed namespaces must differ, and the
# headers of other projects are compiled once for all units.

# With these, ccache can tell whether the precompiled header has changed.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess> "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(dendro_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(dendro_precompiled PRIVATE fmt::fmt spdlog::spdlog)
target_precompile_headers(dendro_precompiled PRIVATE
  <algorithm> <array> <atomic> <charconv> <chrono> <cmath> <coroutine> <deque> <filesystem> <functional> <list> <map>
  <memory> <mutex> <optional> <set> <span> <string> <unordered_map> <unordered_set> <variant> <vector>
  <boost/container/small_vector.hpp> <boost/container/static_vector.hpp> <boost/endian/conversion.hpp>
  <boost/intrusive/list.hpp> <fmt/format.h>)

# Adds every source file below `folder` to `target`.
function(dendro_sources target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    message(FATAL_ERROR "There is no source file in ${folder}")
  endif()
  # Unwanted test cases stay in their target, uncompiled, as a target must have a source.
  set(unwanted ${sources})
  list(FILTER unwanted INCLUDE REGEX "_test\\.cpp$")
  list(FILTER unwanted EXCLUDE REGEX "${DENDRO_TEST_FILES}")
  set_property(SOURCE ${unwanted} PROPERTY HEADER_FILE_ONLY ON)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DENDRO_UNITY} UNITY_BUILD_MODE GROUP)
  target_precompile_headers(${target} REUSE_FROM dendro_precompiled)
  foreach(source IN LISTS sources)
    set(unit all)
    # The store includes little, so a unit for each of its folders costs next to nothing, and can have its own options.
    if(folder STREQUAL "storage")
      cmake_path(GET source PARENT_PATH unit)
      cmake_path(GET unit FILENAME unit)
    endif()
    # The coordinator and the formats have two each, or a compiler would need over 2 GiB.
    if(source MATCHES "/coordinator/(admin|operations|sensors)/")
      set(unit operations)
    endif()
    if(source MATCHES "/formats/input/")
      set(unit input)
    endif()
    # Test cases name their fixtures freely, so each file of them is a unit.
    if(NOT source MATCHES "_test\\.cpp$")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${unit})
    endif()
  endforeach()
endfunction()
