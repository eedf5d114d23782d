# weir_layer([LIBRARIES lib...] [EXCLUDE regex])
#
# Makes the calling folder one library, weir_FOLDER, on top of the layer before it, and its
# *_test.cpp files one program, FOLDER_test. They are object libraries because components register
# themselves, and the linker would drop those from an archive.
function(weir_layer)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" EXCLUDE LIBRARIES)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  list(FILTER sources EXCLUDE REGEX "/module/[^/]*$")
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  if(NOT sources)
    return()
  endif()

  get_property(below GLOBAL PROPERTY weir_top_layer)
  set_property(GLOBAL PROPERTY weir_top_layer weir_${name}_objects)
  add_library(weir_${name} OBJECT ${sources})
  target_link_libraries(weir_${name} PUBLIC ${below} PRIVATE ${arg_LIBRARIES})
  # CMake links only the objects of a direct dependency, so the layers above get these through a wrapper.
  add_library(weir_${name}_objects INTERFACE)
  target_link_libraries(weir_${name}_objects INTERFACE weir_${name} $<TARGET_OBJECTS:weir_${name}>)

  if(tests)
    add_executable(${name}_test ${tests})
    target_compile_options(${name}_test PRIVATE -O0) # they compile three times as fast
    target_link_libraries(${name}_test PRIVATE weir_${name} GTest::gtest_main)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
  endif()
endfunction()

# weir_module(NAME lib...)
#
# Makes NAME/module/ under the calling folder into libweir_NAME.so, which the program loads on first
# use (src/base/module.hpp). It takes weir's own symbols from the program.
function(weir_module name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/module/*.cpp)
  add_library(weir_${name} MODULE ${sources})
  target_link_libraries(weir_${name} PRIVATE ${ARGN} fmt)
  set_property(GLOBAL APPEND PROPERTY weir_modules weir_${name})
endfunction()
