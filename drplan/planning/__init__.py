"""Irreducible blocks and DR-plans, on hypergraphs and arrays. The caller supplies every rank."""
