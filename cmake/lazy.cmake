# weir_load_lazily(NAME lib...)
#
# Has the program load these C libraries when it first calls one of them; loading them all would double
# its start-up. It gets a stub for each of their functions (src/cli/lazy_binding.cpp), which comes before
# the library at link time. They are loaded through libweir_NAME.so, a module that only links them.
function(weir_load_lazily name)
  list(TRANSFORM ARGN REPLACE "(.+)" "${CMAKE_PREFIX_PATH}/lib/lib\\1.so" OUTPUT_VARIABLE files)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${files}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T [A-Za-z][A-Za-z0-9_]*" functions "${symbols}")
  list(REMOVE_DUPLICATES functions)
  list(TRANSFORM functions REPLACE " T " "stub ")
  list(JOIN functions "\n" stubs)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/lazy_${name})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/lazy_stubs.cpp.in ${source}_stubs.cpp @ONLY)
  target_sources(weir PRIVATE ${source}_stubs.cpp)

  file(CONFIGURE OUTPUT ${source}_module.cpp CONTENT "")
  add_library(weir_${name} MODULE ${source}_module.cpp)
  target_link_libraries(weir_${name} PRIVATE -Wl,--no-as-needed ${ARGN})
  set_property(GLOBAL APPEND PROPERTY weir_modules weir_${name})
endfunction()
