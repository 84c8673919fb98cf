"""Recrawling: choosing URLs from what the archive holds, by how often each one changes."""
