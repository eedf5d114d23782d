weir_layer(LIBRARIES zstd)
