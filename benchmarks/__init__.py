"""Each module with a `run(bench)` function is a job of `make bench`."""
