"""The crawl report: what a crawl did, to which sites, and when."""
