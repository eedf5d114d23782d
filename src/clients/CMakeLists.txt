include_directories(SYSTEM
  ${CMAKE_PREFIX_PATH}/include/libmongoc-1.0 ${CMAKE_PREFIX_PATH}/include/libbson-1.0)
weir_layer(LIBRARIES rdkafka curl ssl crypto sqlite3 pq hiredis mongoc-1.0 bson-1.0 boost_url)
