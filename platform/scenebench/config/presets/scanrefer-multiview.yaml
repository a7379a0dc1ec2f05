# The papers' "mul" setting: xyz, normal, 128 multiview features and height.
extends: scanrefer-rgb
dataset:
  colors: false
  multiview: true
slgc:
  layers: 2
