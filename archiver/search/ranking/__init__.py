"""Planning a query, and scoring and ordering its matches."""
