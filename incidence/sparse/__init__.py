"""Sparse coding and dictionary learning. Signals and atoms are rows: X ≈ codes @ atoms."""

import lazy_loader

# Names are loaded on first use, so that coding does not pay for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
