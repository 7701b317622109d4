"""Every tuned constant of the default method, with its reason."""
