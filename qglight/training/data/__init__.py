"""The DataModule on `datasets`: splits, the feature cache, length buckets and pairs."""
