# The papers' "rgb" setting: xyz, colour, normal and height of 40,000 points.
method: more
seed: 0
dataset:
  name: scanrefer
  root: null
  split: val
train:
  # An epoch here passes over scenes, not descriptions, so the paper's 50 epochs are set in steps.
  epochs: null
  steps: 153000
methods:
  votenet:
    train:
      steps: 27000  # VoteNet's 180 epochs over 1,201 scans, in batches of 8
