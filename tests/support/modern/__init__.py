"""Sites built from real front-end libraries, to be served by a `Web`."""
