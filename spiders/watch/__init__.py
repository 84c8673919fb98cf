"""Checks watched pages, and tells webhooks and e-mail addresses of their changes."""
