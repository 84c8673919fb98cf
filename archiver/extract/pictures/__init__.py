"""What a picture holds, and what a page says about its pictures."""
