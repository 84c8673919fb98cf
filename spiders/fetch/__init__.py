"""One fetch: HTTP/1.1 over asyncio, keeping every byte as it crossed the wire."""
