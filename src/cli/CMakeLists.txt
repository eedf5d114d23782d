weir_layer(EXCLUDE "/(main|allocator|lazy_binding)\\.cpp$")
add_executable(weir main.cpp allocator.cpp lazy_binding.cpp)
target_link_libraries(weir PRIVATE weir_cli mimalloc)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1) # nearly all of it is CLI11

target_link_options(weir PRIVATE -Wl,--gc-sections)
weir_load_lazily(kafka rdkafka)
weir_load_lazily(postgres pq)
weir_load_lazily(mongodb mongoc-1.0 bson-1.0)
weir_load_lazily(openssl ssl crypto)
weir_load_lazily(sqlite sqlite3)
weir_load_lazily(compression isal zstd)

get_property(modules GLOBAL PROPERTY weir_modules)
add_dependencies(weir ${modules})
set_target_properties(weir PROPERTIES ENABLE_EXPORTS ON)
