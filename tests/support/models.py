"""The embedding model of the tests, which is downloaded into the hub's cache on first use."""

#: The smallest multilingual one that is trained for search.
MODEL = "ibm-granite/granite-embedding-107m-multilingual"
