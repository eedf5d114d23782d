weir_layer(EXCLUDE "/(main|allocator)\\.cpp$")
add_executable(weir main.cpp allocator.cpp)
target_link_libraries(weir PRIVATE weir_cli mimalloc)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1) # nearly all of it is CLI11

get_property(modules GLOBAL PROPERTY weir_modules)
add_dependencies(weir ${modules})
set_target_properties(weir PROPERTIES ENABLE_EXPORTS ON)
