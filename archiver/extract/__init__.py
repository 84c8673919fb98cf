"""What a body holds: its charset, links, text and language. Nothing here touches an archive.

Start from `parsing.parse`.
"""
