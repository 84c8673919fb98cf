"""Durable writing: a worker's open WARC file, and its way to the store."""
