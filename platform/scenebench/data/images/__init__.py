"""Image data sets: Visual Genome, MIT67, SUN397 and a folder per class."""
