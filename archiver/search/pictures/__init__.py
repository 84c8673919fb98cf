"""Picture search. It has an index of its own, with the fields and engines of text search."""
