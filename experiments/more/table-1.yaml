# MORE, Table 1: end to end on ScanRefer. Two detectors are pre-trained first, one for each input.
# The frame baselines need ScanNet's frames, and the multiview rows its HDF5 of features.
# For Scan2Cap's orientation loss, add --set dataset.rotations=FILE.
#   platform submit more experiments/more/table-1.yaml \
#     --set dataset.root=DIR --set words.glove=glove.p
extends: scanrefer-rgb
variants:
  detector-rgb: {method: votenet}
  detector-mul: {method: votenet, extends: scanrefer-multiview}
  proj-2d-3d: {method: proj-2d-3d}
  proj-3d-2d: {method: proj-3d-2d, extends: scanrefer-multiview, from: detector-mul, freeze: [detector]}
  votenet-retr: {method: votenet-retr, extends: scanrefer-multiview, from: detector-mul, freeze: [detector]}
  scan2cap-mul: {method: scan2cap, extends: scanrefer-multiview, from: detector-mul}
  more-mul: {extends: scanrefer-multiview, from: detector-mul}
  scan2cap-rgb: {method: scan2cap, from: detector-rgb}
  more-rgb: {from: detector-rgb}
export:
  protocol: scan2cap
  metrics: [cider@0.25, bleu4@0.25, meteor@0.25, rouge@0.25, cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5, map@0.5]
