"""Systems in; plans and frameworks out."""

import lazy_loader

# Names are loaded on first use, so that planning does not pay for the solver's imports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
