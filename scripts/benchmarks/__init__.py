"""One module per workload. Each has `comparisons()`, which yields `harness.Comparison` objects."""
