"""Figures. A function that draws one panel takes `ax=` and returns it; the others return their figure."""

import lazy_loader

# The names in __init__.pyi load on first use, so that drawing clusters does not wait for the simulator.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
