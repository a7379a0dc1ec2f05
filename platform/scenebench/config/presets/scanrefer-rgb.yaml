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
  votenet: &detection
    train:
      steps: 27000  # VoteNet's 180 epochs over 1,201 scans, in batches of 8
  votenet-retr: *detection
  oracle-retr-3d: *detection
  mask-votenet: *detection
  oracle-retr-2d:
    train:
      epochs: 0  # it is only fitted
  oracle2cap-2d: &frames
    train:
      steps: 14000  # 50 epochs of descriptions, in batches of 2 scans
  proj-2d-3d: *frames
  proj-3d-2d: *frames
