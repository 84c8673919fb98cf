"""The scheduler and download handler that Scrapy's engine calls."""
