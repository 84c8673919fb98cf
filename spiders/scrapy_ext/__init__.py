"""The Scrapy components that join a worker to Scrapy's engine."""
