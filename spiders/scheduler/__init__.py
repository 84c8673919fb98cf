"""What may be asked of each site, and when."""
