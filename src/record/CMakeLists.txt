weir_layer(LIBRARIES simdjson)
