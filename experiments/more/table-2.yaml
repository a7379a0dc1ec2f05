# MORE, Table 2: ScanRefer with annotated boxes. Two mask VoteNets are pre-trained first, one for
# each input, and give the objects' features.
# The frame baselines need ScanNet's frames, and the multiview rows its HDF5 of features.
# For Scan2Cap's orientation loss, add --set dataset.rotations=FILE.
#   platform submit more experiments/more/table-2.yaml \
#     --set dataset.root=DIR --set words.glove=glove.p
extends: scanrefer-gt
variants:
  features-rgb: {method: mask-votenet}
  features-mul: {method: mask-votenet, extends: scanrefer-gt-multiview}
  oracle-retr-2d: {method: oracle-retr-2d}
  oracle2cap-2d: {method: oracle2cap-2d}
  oracle-retr-3d:
    method: oracle-retr-3d
    <<: &mul {extends: scanrefer-gt-multiview, detector: mask-votenet, from: features-mul, freeze: [detector]}
  scan2cap-mul: {method: scan2cap, <<: *mul}
  more-mul: *mul
  scan2cap-rgb:
    method: scan2cap
    <<: &rgb {detector: mask-votenet, from: features-rgb, freeze: [detector]}
  more-rgb: *rgb
export:
  protocol: scan2cap
  metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5]
