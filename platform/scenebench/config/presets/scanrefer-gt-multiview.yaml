# MORE's Table 2 with the papers' "mul" input.
extends: scanrefer-gt
dataset:
  colors: false
  multiview: true
slgc:
  layers: 2
