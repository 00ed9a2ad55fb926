"""How an image's domain is chosen."""
