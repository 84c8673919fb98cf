"""Whether a page's text has really changed, and how."""
