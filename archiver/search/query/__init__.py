"""The query language, and filters as clauses."""
