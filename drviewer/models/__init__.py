"""The networks, the model file, and running a model on a device."""
