cmake_minimum_required(VERSION 3.25)
project(dendro VERSION 0.2.0 LANGUAGES C CXX)

option(DENDRO_TESTS "Build the tests and the benchmark tools" OFF)
option(DENDRO_FUZZ "Build the libFuzzer programs, which takes clang and DENDRO_TESTS" OFF)
option(DENDRO_WERROR "Treat compiler warnings as errors" OFF)
option(DENDRO_UNITY "Compile the sources of each library as one unit" ON)
set(DENDRO_TEST_FILES "." CACHE STRING "A regular expression for the files of test cases to build")
set(DENDRO_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/units.cmake)

# One library per folder, made of every source file below it.
function(dendro_layer name)
  add_library(dendro_${name} STATIC)
  dendro_sources(dendro_${name} ${name})
  target_include_directories(dendro_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(dendro_${name} PUBLIC ${ARGN})
endfunction()

dendro_layer(base fmt::fmt spdlog::spdlog dendro_msgpack PkgConfig::xxhash)
dendro_layer(ring dendro_base)
dendro_layer(storage dendro_ring dendro_leveldb PkgConfig::isal PkgConfig::zstd PkgConfig::re2 dendro_cctz)
dendro_layer(vnode dendro_storage)
dendro_layer(coordinator dendro_vnode)
dendro_layer(formats dendro_coordinator nlohmann_json::nlohmann_json FastFloat::fast_float simdjson::simdjson ZLIB::ZLIB
  PkgConfig::expat PkgConfig::zip)
dendro_layer(net dendro_base PkgConfig::uv Boost::headers OpenSSL::SSL)
dendro_layer(service dendro_formats dendro_net)
dendro_layer(http dendro_service)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The loops over readings are worth vectorising whatever their length. Neither flag changes a result.
  set(vectorised_sources ${PROJECT_BINARY_DIR}/CMakeFiles/dendro_storage.dir/Unity/unity_sensor_cxx.cxx)
  if(NOT DENDRO_UNITY)
    file(GLOB vectorised_sources storage/sensor/*.cpp)
  endif()
  set_source_files_properties(${vectorised_sources} formats/text/number_text.cpp PROPERTIES
    COMPILE_OPTIONS "-fvect-cost-model=dynamic;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)
endif()

# The console is part of the program.
file(GLOB console_files CONFIGURE_DEPENDS http/console/*.html http/console/*.css http/console/*.js http/console/*.svg)
list(APPEND console_files ${DYGRAPHS_SCRIPT})
add_custom_command(OUTPUT console_files.cpp DEPENDS ${console_files} cmake/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DFILES=${console_files}" -DOUTPUT=console_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
# A library of its own, as a library with a generated file cannot be begun until all those below it are done.
add_library(dendro_console STATIC ${PROJECT_BINARY_DIR}/console_files.cpp)
target_include_directories(dendro_console PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dendro_http PRIVATE dendro_console)

add_executable(dendro)
dendro_sources(dendro tools)
target_link_libraries(dendro PRIVATE dendro_http CLI11::CLI11)
set_property(SOURCE base/version.cpp PROPERTY COMPILE_DEFINITIONS DENDRO_VERSION="${PROJECT_VERSION}")
if(NOT DENDRO_SANITIZE)
  # Much of what one thread allocates another frees, at which glibc's malloc is slow. Sanitizers bring their own.
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  target_link_libraries(dendro PRIVATE ${MIMALLOC_LIBRARY})
endif()

if(DENDRO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/packaging.cmake)
