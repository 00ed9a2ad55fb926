"""Learning a domain that has no labels: pseudo boxes, clustering, tracks and domain alignment."""
