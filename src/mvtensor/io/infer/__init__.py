"""Every guess about a raw table, recorded with its reason and the flag that overrides it."""
