"""The stage that keeps the index of pictures up to date."""
