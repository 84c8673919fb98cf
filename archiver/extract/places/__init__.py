"""The places in a page: names from a gazetteer, and coordinates."""
