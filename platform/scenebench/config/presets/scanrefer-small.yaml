# A few real scans on two CPU cores. It does without normals, which VoteNet's files lack.
method: more
seed: 0
dataset:
  name: scanrefer
  root: null
  split: val
  points: 16384
  normals: false
votenet:
  points: [1024, 512, 256, 128]
  radii: [0.25, 0.5, 0.9, 1.3]
  neighbors: [24, 16, 16, 8]
  backbone_scale: 0.5
  proposals: 128
slgc:
  neighbors: 5
edgeconv:
  neighbors: 5
attention-gru:
  width: 128
  input_width: 96
  attention_width: 48
  state_dropout: 0.0
  dropout: 0.2
words:
  learn: true
  width: 64
train:
  epochs: 120
  batch_size: 3
  learning_rate: 4e-3
  weight_decay: 0.0
  schedule: cosine
  warmup: 0.05
  clip_norm: 10.0
