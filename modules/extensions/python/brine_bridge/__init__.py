"""The Python end of the bridge in modules/extensions/bridge."""
