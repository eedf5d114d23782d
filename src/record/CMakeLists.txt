weir_layer(LIBRARIES simdjson hwy)
