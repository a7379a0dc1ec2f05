"""A user's own PLY scans: stood upright, in metres, and sampled as a model takes them."""
