# The images of Visual Genome that have a scene label. Start from a `vg` run of yang with --from.
extends: vg
method: much
dataset:
  scene_labels: null  # the file that `platform data label-scenes` writes
words:
  learn: true
  width: 512
  min_count: 15
train:
  steps: 100000  # the same for every method, so that none gains from a longer schedule
