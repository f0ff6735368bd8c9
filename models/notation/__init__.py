"""Training recipes for the models of `pianotrans.notation`."""
