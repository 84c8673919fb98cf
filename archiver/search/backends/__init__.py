"""The search engines: Tantivy and OpenSearch."""
