"""Sparse coding and dictionary learning. Signals and atoms are rows: X ≈ codes @ atoms."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from incidence.sparse.batches import ConvergenceWarning
    from incidence.sparse.convex import basis_pursuit, duality_gap, lasso
    from incidence.sparse.exhaustive import frame_constant, sparsest_code
    from incidence.sparse.greedy import matching_pursuit, omp
    from incidence.sparse.images import denoise, image_patches, noise_level, psnr
    from incidence.sparse.learners import KSVD, MOD
    from incidence.sparse.measures import atoms_recovered, coherence, residual_norms
    from incidence.sparse.online import MiniBatchLearner
    from incidence.sparse.synthetic import Planted, dct_dictionary, planted
else:
    # Names are loaded on first use, so that coding does not pay for scikit-learn.
    _MODULES = (
        *("batches", "greedy", "measures", "synthetic", "convex", "exhaustive", "images"),
        *("learners", "online"),
    )

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "KSVD",
    "MOD",
    "ConvergenceWarning",
    "MiniBatchLearner",
    "Planted",
    "atoms_recovered",
    "basis_pursuit",
    "coherence",
    "dct_dictionary",
    "denoise",
    "duality_gap",
    "frame_constant",
    "image_patches",
    "lasso",
    "matching_pursuit",
    "noise_level",
    "omp",
    "planted",
    "psnr",
    "residual_norms",
    "sparsest_code",
]
