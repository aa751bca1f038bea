"""The pointer-generator of Ma et al. (2020), and the parts that turn it into its baselines."""
