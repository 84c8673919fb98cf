"""The stage that gives each version a vector. Imported only when `search.model` is set."""
