weir_layer(LIBRARIES hdr_histogram)
