"""Salt's Python clients, working against Brine."""
