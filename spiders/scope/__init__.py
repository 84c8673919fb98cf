"""Which URLs belong in a crawl. These rules use no network and no database."""
