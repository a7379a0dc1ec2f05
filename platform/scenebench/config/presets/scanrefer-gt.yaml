# MORE's Table 2: annotated boxes, each with a feature from its points.
extends: scanrefer-rgb
detector: gt-boxes
gt-boxes:
  features: points
train:
  frozen_augmentations: 100  # of a frozen mask-votenet, as in Scan2Cap
methods:
  # These methods are their detectors, and keep them.
  votenet-retr: {detector: votenet}
  mask-votenet: {detector: mask-votenet}
  oracle-retr-2d: {detector: annotated-boxes}
  oracle2cap-2d: {detector: annotated-boxes}
  proj-2d-3d: {detector: frame-masks}
  proj-3d-2d: {detector: votenet}
