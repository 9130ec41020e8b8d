"""The description of a model, its checks, and the values it works out to. Nothing here needs JAX."""
