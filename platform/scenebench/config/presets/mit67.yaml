# MIT67 has no captions, so a captioner comes from another run (--from RUN) and stays frozen.
method: much
seed: 0
dataset:
  name: mit67
  root: null
  split: test
freeze: [captioner]
selector: null  # no boxes are scored, and scene recognition reads every region
mutual-lstm:
  branches: lstm-s
