# MORE's Tables 3 and 4 in the layout setting, for two CPU cores. They share two rows.
#   platform submit more experiments/more/layout.yaml --seeds 3 --set dataset.root=DIR
extends: scanrefer-layout
train: {epochs: 20}  # of the preset's 45, for every row alike
metrics: [madgap, relational-words]
variants:
  neither: {relation_encoders: [slgc], slgc: {edges: false}}
  slgc: {relation_encoders: [slgc], sweep: {slgc.layers: [1, 2, 3, 4]}}
  otag: {slgc: {edges: false}}
  slgc+otag:
export:
  protocol: scan2cap
  metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5, madgap-nodes, madgap-attended]
  against: neither
