# Synthetic rooms and a small model: it learns in a few minutes on two CPU cores.
method: more
seed: 0
dataset:
  name: synthetic-rooms
  root: null  # the rooms are written into the cache
  split: val
  points: 2048
  normals: false
votenet:
  points: [384, 192, 64, 24]
  radii: [0.25, 0.5, 0.9, 1.4]
  neighbors: [12, 12, 8, 8]
  backbone_scale: 0.375
  proposals: 48
  cluster_neighbors: 12
  width: 96
gt-boxes:
  width: 96
slgc:
  width: 64
  neighbors: 4
otag:
  width: 64
attention-gru:
  width: 128
  input_width: 96
  attention_width: 48
  state_dropout: 0.0
words:
  learn: true
  width: 48
train:
  epochs: 20
  batch_size: 4
  learning_rate: 4e-3
  weight_decay: 0.0
  schedule: cosine
  warmup: 0.05
  clip_norm: 10.0
