weir_layer()
