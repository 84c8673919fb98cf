"""One process's part in a crawl: sending requests, committing, and sharing the work."""
