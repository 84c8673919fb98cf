"""The web report: what a national web is made of."""
