"""The URLs that a crawl knows: their queues by site, and their transfer between workers."""
