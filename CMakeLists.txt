cmake_minimum_required(VERSION 3.28)
project(weir VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2") # assertions stay on
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH ${CMAKE_PREFIX_PATH}/lib)

add_compile_options(-Wall -Wextra -Wshadow=local -Wno-missing-field-initializers -Werror)
add_link_options(-fuse-ld=mold -fno-link-libatomic -Wl,--as-needed)
include_directories(src)
include_directories(SYSTEM ${CMAKE_PREFIX_PATH}/include)

enable_testing()
find_package(PkgConfig REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)
include(cmake/layer.cmake)
include(cmake/lazy.cmake)

# Each layer may include only the layers before it; tests/test_layers.py enforces that.
set(layers base metrics record jq config formats clients state flags connectors steps pipeline compare verdict tools server cli)
foreach(layer IN LISTS layers)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()
include(cmake/install.cmake)

# `./dev sanitize` builds these with clang. Compiling them here too keeps them in step with the parsers.
file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/faults/fuzz/*.cpp)
add_library(fuzz_targets OBJECT ${fuzz_targets})
target_compile_options(fuzz_targets PRIVATE -O0)
