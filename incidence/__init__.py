"""Rigidity, realization and dictionary learning for pinned subspace-incidence systems."""

import lazy_loader

# The names in the stub are loaded on first use, so that no command pays for another's imports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
