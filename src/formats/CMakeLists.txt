weir_layer(LIBRARIES hwy isal zstd iconv)
weir_module(parquet parquet arrow)
