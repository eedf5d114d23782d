weir_layer(LIBRARIES fmt simdjson)
