"""Quality assurance: replaying a sample of each site in a browser, and scoring what it shows."""
