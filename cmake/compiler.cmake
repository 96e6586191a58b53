set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Stored values must come back bit for bit on every machine, so a multiply and an add are never fused.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-stringop-overflow)  # g++ 12 reports them falsely inside std::string (GCC bug 105329).
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-stringop-overread -Wno-array-bounds)  # Reported falsely where a Boost small_vector is moved.
  add_compile_options(-Wno-subobject-linkage)  # Reported falsely for coroutines in a unit of several files.
  # With it, g++ 12.2 fills a vector from a register that it has yet to load, in a coroutine's loop. That crashed nodes.
  add_compile_options(-fno-tree-slp-vectorize)
endif()
# For every file alike, as they share a precompiled header.
add_compile_options(-pthread)
if(DENDRO_WERROR)
  add_compile_options(-Werror)
endif()
if(DENDRO_SANITIZE)
  add_compile_options(-fsanitize=${DENDRO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DENDRO_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_compile_options(-fno-sanitize=function)  # With it, clang 14 cannot compile a coroutine.
  endif()
endif()
if(DENDRO_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this setting, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
