"""Which URL is requested from each site, and when."""
