"""Side-by-side measurements of bandshare and what one would use instead. Run `python -m benchmarks`."""
