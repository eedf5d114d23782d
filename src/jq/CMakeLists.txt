weir_layer(LIBRARIES onig crypto)
