weir_layer(LIBRARIES xxhash)
