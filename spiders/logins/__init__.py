"""Using logins in a crawl: signing in, hiding the captures, and noticing expiry."""
