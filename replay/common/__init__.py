"""What the portal, the APIs, replay and the console share."""
