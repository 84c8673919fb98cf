"""Value types: captures, crawls, dates, log entries and access rules."""
