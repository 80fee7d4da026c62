"""Runs the modules of an installed Salt, with its globals and its file client leading back to Brine."""
