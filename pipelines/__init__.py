"""Writing, importing, indexing, preserving and exporting the archive's files."""
