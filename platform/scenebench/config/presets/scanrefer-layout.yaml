# Annotated boxes with their classes; no points. Sized for two CPU cores.
method: more
seed: 0
dataset:
  name: scanrefer
  root: null
  split: val
  points: 0
detector: gt-boxes
attention-gru:
  width: 256
  input_width: 192
  attention_width: 64
  state_dropout: 0.0
  dropout: 0.3
words:
  learn: true
  width: 128
  min_count: 3
train:
  epochs: 12
  batch_size: 8
  optimizer: adamw
  learning_rate: 2e-3
  weight_decay: 0.05
  schedule: cosine
  warmup: 0.05
  clip_norm: 1.0
