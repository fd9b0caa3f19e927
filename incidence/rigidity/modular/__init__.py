"""Exact linear algebra over a large prime field, for sparse matrices."""
