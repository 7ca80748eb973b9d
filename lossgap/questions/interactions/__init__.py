"""Which pairs of columns act together, and how."""
