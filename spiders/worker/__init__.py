"""A process's part in a crawl: reading each fetch, committing, and sharing with other workers."""
