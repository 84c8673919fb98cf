"""Saving one page now: a small crawl of its own, and the queue of visitors' requests."""
