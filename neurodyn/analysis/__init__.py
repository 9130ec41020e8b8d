"""Questions to ask of a model or a run."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a run pays only for the analyses that its model asks for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
