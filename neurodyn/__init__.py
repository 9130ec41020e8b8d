"""Write a rate network as its equations; integrate it, let it learn, sweep it and plot it."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that checking a model does not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
