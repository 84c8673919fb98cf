"""The statistics and quality indicators of ISO/TR 14873."""
