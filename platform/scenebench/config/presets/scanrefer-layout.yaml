# Annotated boxes with their classes; no points. Sized for two CPU cores.
# Chosen on scenes held out of 6,361 training descriptions, where overfitting is the limit.
method: more
seed: 0
dataset:
  name: scanrefer
  root: null
  split: val
  points: 0
detector: gt-boxes
gt-boxes:
  features: layout
  dropout: 0.2
slgc:
  width: 64
  neighbors: 8
otag:
  width: 64
edgeconv:
  width: 64
  neighbors: 8
attention-gru:
  width: 192
  input_width: 128
  attention_width: 32
  state_dropout: 0.0
  dropout: 0.45
  label_smoothing: 0.1
words:
  learn: true
  width: 128
  min_count: 3
train:
  epochs: 45
  batch_size: 16
  captions_per_scene: 16  # so that a few much-described rooms do not fill a batch
  optimizer: adamw
  learning_rate: 3e-3
  weight_decay: 0.3
  schedule: cosine
  warmup: 0.05
  clip_norm: 1.0
search:
  mode: beam
methods:
  oracle-retr-3d:
    train: {epochs: 0}  # classes are given, so no loss is left to train the features
    words: {min_count: 1}  # a retrieved description keeps its rare words
  votenet-retr: {detector: votenet}  # refused: with annotated boxes it would be oracle-retr-3d
