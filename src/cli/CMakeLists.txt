weir_layer(EXCLUDE "/main\\.cpp$")
add_executable(weir main.cpp)
# mimalloc comes first so that it replaces malloc for every library.
target_link_libraries(weir PRIVATE -Wl,--no-as-needed mimalloc -Wl,--as-needed weir_cli)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
target_compile_options(weir PRIVATE -O1) # nearly all of main.cpp is CLI11
