"""Patching: a crawl of what an earlier crawl left missing."""
