"""How a domain compares people."""
