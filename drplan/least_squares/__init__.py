"""Least squares on the distances from pins to the spans of their hyperedges."""

from drplan.least_squares.linearization import coefficients, distances, jacobian
from drplan.least_squares.solver import Fit, fit
from drplan.least_squares.starts import spectral_start

__all__ = ["Fit", "coefficients", "distances", "fit", "jacobian", "spectral_start"]
