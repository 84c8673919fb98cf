"""The persistence report: how fast URLs, sites and contents disappear."""
