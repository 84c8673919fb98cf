"""`archiver demo`: a small invented web, really crawled at several dates of a simulated clock."""
