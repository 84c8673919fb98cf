"""Settings and logins for single sites: reading them, and changing them."""
