# Synthetic rooms and a small model: it learns in a few minutes on two CPU cores.
method: more
seed: 0
dataset:
  name: synthetic-rooms
  root: null  # the rooms are written into the cache
  split: val
  points: 2048
  normals: false
  frame_size: [128, 96]
votenet:
  <<: &voting
    points: [384, 192, 64, 24]
    radii: [0.25, 0.5, 0.9, 1.4]
    neighbors: [12, 12, 8, 8]
    backbone_scale: 0.375
    width: 96
  proposals: 48
  cluster_neighbors: 12
mask-votenet:
  <<: *voting
  cluster_neighbors: 192
frame-masks:
  backbone: test_resnet
  pretrained: false  # nothing is downloaded
  frozen_stride: 0
  short_side: 96
  long_side: 128
  bins: 3
  channels: 32
  width: 64
  anchor_sizes: [20, 36, 64]
  anchor_ratios: [1]
  rpn_channels: 32
  min_side: 4
  anchor_samples: 32
  region_samples: 16
  train_candidates: 64
  train_proposals: 24
  loss_weights: [1, 2, 1, 2]
  candidates: 64
  proposals: 12
  mask_side: 10
  mask_channels: 16
  trim: 0.03
frame-crops:
  backbone: test_resnet
  pretrained: false
  size: 32
gt-boxes:
  width: 96
slgc:
  width: 64
  neighbors: 4
otag:
  width: 64
edgeconv:
  width: 64
  neighbors: 4
attention-gru:
  width: 128
  input_width: 96
  attention_width: 48
  state_dropout: 0.0
gru:
  width: 128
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
methods:
  oracle-retr-3d: &short
    train: {epochs: 5}
  oracle2cap-2d: *short
  proj-2d-3d: *short
  oracle-retr-2d:
    train: {epochs: 0}  # it is only fitted
