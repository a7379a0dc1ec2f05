# MUCH, Table 4: scene recognition on the labelled part of Visual Genome. Run Table 3 first.
#   platform submit much experiments/much/table-4.yaml \
#     --set dataset.root=VG --set dataset.scene_labels=FILE
extends: vg-scenes
dataset: {split: test}
selector: null
freeze: [captioner]
variants:
  places:
    method: scene-cnn
    from: null
  ec-annotated:
    method: encoded-captions
    from: null
    detector: annotated-boxes
    relation_encoders: []
    decoder: annotated-captions
    average: {top: null}
    category-region: {top: null}
    sweep:
      pooling: [average, category-region]
  ec-generated:
    method: encoded-captions
    from: table-3/yang-13k
    sweep:
      pooling: [average, category-region]
  lstm-s:
    from: table-3/lstm-n-13k
    mutual-lstm: {branches: lstm-s}
  lstm-s+places:
    from: table-3/lstm-n-13k
    mutual-lstm: {branches: lstm-s}
    scene_classifier: fusion
    fusion: {sides: []}
