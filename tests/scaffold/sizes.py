def small(kind, preset):
    """Overrides that cut a demo preset to seconds."""
    if kind == "dataset":
        sizes = ["dataset.images=9"]
    elif preset == "demo":
        sizes = ["dataset.train_scenes=4", "dataset.val_scenes=2", "detector=gt-boxes"]
    else:
        sizes = ["dataset.train_images=16", "dataset.val_images=4", "dataset.test_images=1"]
    return ["train.steps=2", "search.max_words=4", *sizes]
