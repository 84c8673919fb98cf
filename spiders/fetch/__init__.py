"""An asyncio HTTP/1.1 client that keeps the exact bytes of each request and response."""
