weir_layer(LIBRARIES yaml-cpp boost_url)
