"""Speed beside the peers. Run with `python -m benchmarks`."""
