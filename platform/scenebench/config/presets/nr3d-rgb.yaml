extends: scanrefer-rgb
dataset:
  name: nr3d
