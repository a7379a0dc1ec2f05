# SUN397 has no captions, so a captioner comes from another run (--from RUN) and stays frozen.
method: much
seed: 0
dataset:
  name: sun397
  root: null
  split: test
  partition: 1
freeze: [captioner]
selector: null  # no boxes are scored, and scene recognition reads every region
mutual-lstm:
  branches: lstm-s
