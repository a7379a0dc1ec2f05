# A few thousand photos on two CPU cores: a frozen ResNet-18 whose maps are computed once.
method: yang  # much needs scene labels: see vg-scenes-small
seed: 0
dataset:
  name: visual-genome
  root: null
  split: val
  mirror: false  # mirrored copies would double the trunk's work
rpn:
  backbone: resnet18.a1_in1k
  cache_gb: 2
  short_side: 224
  square: true
  bins: 4
  dropout: 0.0
  channels: 64
  width: 192
  anchor_sizes: [32, 64, 112, 176]
  border_anchors: true
  rpn_channels: 64
  min_side: 4
  anchor_samples: 64
  region_samples: 32
  train_candidates: 300
  train_proposals: 100
  loss_weights: [1, 2, 1, 2]
  candidates: 600
  proposals: 50
gt-regions:
  backbone: resnet18.a1_in1k
  cache_gb: 2
  short_side: 224
  square: true
  bins: 4
  dropout: 0.0
  channels: 64
  width: 192
lstm:
  width: 128
  dropout: 0.1
joint-lstm:
  width: 128
  dropout: 0.1
  box_weight: 0.3
mutual-lstm:
  width: 128
  dropout: 0.1
  box_weight: 0.3
words:
  learn: true
  width: 96
  min_count: 5
search:
  max_words: 10
train:
  epochs: 8
  batch_size: 8
  optimizer: adamw
  learning_rate: 3e-3
  weight_decay: 0.05
  schedule: cosine
  warmup: 0.05
  clip_norm: 5.0
  frozen_augmentations: 1
