# MORE, Table 3: with and without SLGC's spatial edges and OTAG.
# DETECTOR is a run of `platform submit votenet scanrefer-rgb`.
#   platform submit more experiments/more/table-3.yaml --from DETECTOR \
#     --set dataset.root=DIR --set words.glove=glove.p
extends: scanrefer-rgb
variants:
  neither: {relation_encoders: [slgc], slgc: {edges: false}}
  slgc: {relation_encoders: [slgc]}
  otag: {slgc: {edges: false}}
  slgc+otag:
export:
  protocol: scan2cap
  metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5, map@0.5]
  against: neither
