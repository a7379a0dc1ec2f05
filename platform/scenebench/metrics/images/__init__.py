"""Dense captioning of images: three evaluators as data over one matcher."""
