"""Solving a system block by block: linear algebra, homotopy, monodromy and certification."""
