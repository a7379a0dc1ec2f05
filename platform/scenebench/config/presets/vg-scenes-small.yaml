# vg-small on the images that have a scene label. Start from a vg-small run of yang with --from.
extends: vg-small
method: much
dataset:
  scene_labels: null  # the file that `platform data label-scenes` writes
