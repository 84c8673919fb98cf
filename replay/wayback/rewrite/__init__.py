"""Rewriting the links of archived pages, style sheets and scripts."""
