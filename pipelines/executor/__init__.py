"""Running batch tasks in local processes or on Dask."""
