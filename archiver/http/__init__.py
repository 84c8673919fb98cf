"""HTTP messages: heads, chunking and content codings."""
