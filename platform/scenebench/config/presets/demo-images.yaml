# Synthetic pictures and a tiny untrained network, so that nothing is downloaded.
method: much
seed: 0
dataset:
  name: synthetic-images
  root: null  # the pictures are written into the cache
  split: val
rpn:
  backbone: test_resnet
  pretrained: false
  frozen_stride: 0
  short_side: 128
  square: true
  bins: 3
  dropout: 0.0
  channels: 48
  width: 96
  anchor_sizes: [28, 46]
  anchor_ratios: [1]
  border_anchors: true
  rpn_channels: 32
  min_side: 4
  anchor_samples: 32
  region_samples: 16
  train_candidates: 64
  train_proposals: 24
  loss_weights: [1, 2, 1, 2]
  candidates: 64
  proposals: 12
gt-regions:
  backbone: test_resnet
  pretrained: false
  frozen_stride: 0
  short_side: 128
  square: true
  bins: 3
  dropout: 0.0
  channels: 48
  width: 96
lstm:
  width: 64
joint-lstm:
  width: 64
  box_weight: 0.3
mutual-lstm:
  width: 64
  box_weight: 0.3
words:
  learn: true
  width: 48
  min_count: 1
search:
  max_words: 10
train:
  epochs: 12
  batch_size: 8
  optimizer: adam
  learning_rate: 3e-3
  weight_decay: 0.0
  schedule: cosine
  warmup: 0.05
  clip_norm: 5.0
  frozen_augmentations: 2
scene-nms: &cnn {backbone: test_resnet, pretrained: false, size: 64}
scene-cnn: *cnn
multiscale-cnn: {backbone: test_resnet, pretrained: false, sides: [64, 96]}
fusion: {<<: *cnn, multiscale_backbone: test_resnet, sides: [64, 96]}
decoder-state: {hidden: 64, epochs: 10}
tfidf: {hidden: 64, epochs: 10}
word2vec: {hidden: 64, epochs: 10, width: 32}
lstm-text: {hidden: 64, epochs: 10, width: 32, learning_rate: 3e-3}
