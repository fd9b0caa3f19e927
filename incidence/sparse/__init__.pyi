from .batches import ConvergenceWarning
from .convex import basis_pursuit, duality_gap, lasso
from .exhaustive import frame_constant, sparsest_code
from .greedy import matching_pursuit, omp
from .images import denoise, image_patches, noise_level, psnr
from .learners import KSVD, MOD
from .measures import atoms_recovered, coherence, residual_norms
from .online import MiniBatchLearner
from .synthetic import Planted, dct_dictionary, planted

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
