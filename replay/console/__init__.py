"""The console: the operator's pages for monitoring and controlling the archive."""
