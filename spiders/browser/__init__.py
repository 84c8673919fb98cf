"""Capture in a browser: Chromium, a recording proxy, and what a visitor does on a page."""
