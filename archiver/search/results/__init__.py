"""From matches to hits, counts, trends and suggestions."""
