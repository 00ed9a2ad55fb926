"""What a domain learns."""
