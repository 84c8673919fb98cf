"""Getting it out: replay, the public APIs, the portal and the console."""
