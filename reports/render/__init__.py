"""A report as a terminal summary, as CSV tables, and as a page with charts."""
