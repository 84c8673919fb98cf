"""WARC and ARC records, and the HTTP messages inside them."""
