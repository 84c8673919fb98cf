"""Plain values: captures, crawls, dates, log entries and access rules."""
