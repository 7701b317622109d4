"""Files of arrays. Each format lists its variables, and `roles` finds the views among them."""
