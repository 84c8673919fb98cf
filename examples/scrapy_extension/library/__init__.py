"""An example of Scrapy components added to a crawl."""
