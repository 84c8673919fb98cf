"""The public server: two origins under gunicorn."""
