"""Training with Lightning: the module, the data, callbacks, run folders and the command line."""
