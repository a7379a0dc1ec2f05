extends: scanrefer-layout
dataset:
  name: nr3d
