"""Extraction of a body's charset, links, text and language. Nothing here reads an archive.

The entry points are `parsing.parse` and `extraction.Extractor`.
"""
