"""Durable writing: a worker's open WARC file, and its upload to the store."""
