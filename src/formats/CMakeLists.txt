weir_layer(LIBRARIES hwy isal zstd iconv)
