"""Speed against peers. Each module here has `comparisons(data)`; `python -m benchmarks` runs it."""
