"""The URLs that a crawl knows: their queues by site, and their way between workers."""
