# MORE, Figure 4: relational words in 100 captions, beside those of the references.
# DETECTOR is a run of `platform submit votenet scanrefer-rgb`.
#   platform submit more experiments/more/figure-4.yaml --from DETECTOR \
#     --set dataset.root=DIR --set words.glove=glove.p
extends: scanrefer-rgb
metrics: [relational-words]
variants:
  scan2cap: {method: scan2cap}
  slgc: {relation_encoders: [slgc]}
  more:
export:
  protocol: scan2cap
  metrics:
    - simple-words
    - complex-words
    - total-words
    - simple-reference-words
    - complex-reference-words
    - total-reference-words
