"""The console: the pages through which the operator watches and steers the archive."""
