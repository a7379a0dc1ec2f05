# MORE, Table 4: more SLGC layers against one layer and OTAG, with MADGap.
# DETECTOR is a run of `platform submit votenet scanrefer-rgb`.
#   platform submit more experiments/more/table-4.yaml --from DETECTOR \
#     --set dataset.root=DIR --set words.glove=glove.p
extends: scanrefer-rgb
metrics: [madgap]
variants:
  slgc: {relation_encoders: [slgc], sweep: {slgc.layers: [1, 2, 3, 4]}}
  slgc+otag:
export:
  protocol: scan2cap
  metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5, map@0.5, madgap-nodes, madgap-attended]
  against: slgc/slgc.layers=1
