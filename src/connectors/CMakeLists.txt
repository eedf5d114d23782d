weir_layer(LIBRARIES snappy xxhash)
set_source_files_properties(mongodb/bson.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem${CMAKE_PREFIX_PATH}/include/libbson-1.0")
weir_module(s3 aws-cpp-sdk-s3 aws-cpp-sdk-sqs aws-cpp-sdk-sts aws-cpp-sdk-core aws-crt-cpp curl)
