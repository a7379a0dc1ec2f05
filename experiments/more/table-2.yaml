# MORE, Table 2: ScanRefer with annotated boxes.
# The frame baselines need ScanNet's frames, and the multiview rows its HDF5 of features.
#   platform submit more experiments/more/table-2.yaml \
#     --set dataset.root=DIR --set words.glove=glove.p
extends: scanrefer-gt
variants:
  oracle-retr-2d: {method: oracle-retr-2d}
  oracle2cap-2d: {method: oracle2cap-2d}
  oracle-retr-3d: {method: oracle-retr-3d, extends: scanrefer-gt-multiview}
  scan2cap-mul: {method: scan2cap, extends: scanrefer-gt-multiview}
  more-mul: {extends: scanrefer-gt-multiview}
  scan2cap-rgb: {method: scan2cap}
  more-rgb:
export:
  protocol: scan2cap
  metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5]
