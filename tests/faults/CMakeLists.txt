# The programs that run under sanitizers. `./dev sanitize` configures this folder by itself, with clang.
# A whole build would take far longer, so each takes only the sources that it runs. Those may refer to others.
cmake_minimum_required(VERSION 3.28)
project(weir_sanitized LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_BUILD_RPATH ${CMAKE_PREFIX_PATH}/lib)
cmake_path(SET src NORMALIZE ${PROJECT_SOURCE_DIR}/../../src)

add_compile_options(-w -gline-tables-only -gdwarf-4 -fno-omit-frame-pointer -ffunction-sections -fdata-sections)
add_link_options(-fuse-ld=mold -Wl,--gc-sections -Wl,--unresolved-symbols=ignore-all -L${CMAKE_PREFIX_PATH}/lib)
include_directories(${src})
include_directories(SYSTEM ${CMAKE_PREFIX_PATH}/include)
link_libraries(fmt simdjson hwy onig crypto yaml-cpp boost_url pq zstd)

# sources(OUT glob...): those under src/, without tests.
function(sources out)
  list(TRANSFORM ARGN PREPEND ${src}/)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  list(FILTER found EXCLUDE REGEX "_test\\.cpp$")
  set(${out} ${found} PARENT_SCOPE)
endfunction()
set(core base/*.cpp record/*.cpp jq/*.cpp jq/*/*.cpp config/*.cpp clients/socket_wait.cpp
  clients/sql/connection.cpp clients/sql/postgres.cpp connectors/changes/change.cpp connectors/stores/keyed_rows.cpp)

sources(parsers ${core} formats/*.cpp formats/delimited/*.cpp formats/telemetry/*.cpp
  flags/coercion.cpp flags/flag.cpp flags/flagd_operators.cpp flags/json_logic.cpp flags/rule.cpp
  flags/semantic_version.cpp clients/http/content_encoding.cpp clients/http/fields.cpp clients/http/parser.cpp
  clients/http/uri.cpp connectors/kafka/debezium*.cpp connectors/s3/bucket.cpp connectors/s3/bucket_cache.cpp
  connectors/sql/change.cpp connectors/sql/table.cpp connectors/sql/postgres_values.cpp
  connectors/sql/changes/change_batch.cpp connectors/sql/changes/change_stream.cpp connectors/sqs/notification.cpp)
add_library(parsers STATIC ${parsers})
target_compile_options(parsers PUBLIC -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr
  -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
target_link_options(parsers PUBLIC -fsanitize=fuzzer,address,undefined)
target_link_libraries(parsers PUBLIC isal iconv)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(target IN LISTS targets)
  cmake_path(GET target STEM name)
  add_executable(fuzz_${name} ${target})
  target_link_libraries(fuzz_${name} parsers)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

sources(runtime ${core} metrics/*.cpp state/*.cpp pipeline/*.cpp clients/sql/sqlite.cpp
  formats/byte_scan.cpp formats/chunk_reader.cpp formats/column_type.cpp steps/*lookup*.cpp steps/variables.cpp)
add_library(runtime STATIC ${runtime})
target_compile_options(runtime PUBLIC -O0 -fsanitize=thread)
target_link_options(runtime PUBLIC -fsanitize=thread)
target_link_libraries(runtime PUBLIC hdr_histogram sqlite3)

file(GLOB tests CONFIGURE_DEPENDS ${src}/pipeline/*_test.cpp ${src}/state/*_test.cpp ${src}/record/ack_test.cpp)
add_executable(threads ${tests})
target_link_libraries(threads runtime gtest gtest_main)
