"""Link analysis: PageRank and anchor text, worked out for one range of URL keys at a time."""
