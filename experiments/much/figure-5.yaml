# MUCH, Figure 5: region and image accuracy against the number of captions. Run Table 3 first.
#   platform submit much experiments/much/figure-5.yaml \
#     --set dataset.root=VG --set dataset.scene_labels=FILE
extends: vg-scenes
dataset: {split: test}
selector: null
freeze: [captioner]
rpn: {proposals: 1000}  # 300 would not reach the last point
sweep:
  category-region.top: [20, 30, 40, 50, 100, 200, 300, 400, 500]
variants:
  ec:
    method: encoded-captions
    from: table-3/yang-13k
  ec-c:
    method: encoded-captions
    from: table-3/lstm-n-13k
    mutual-lstm: {branches: lstm-c}
    lstm-text: {scene_word: true}
  lstm-s:
    from: table-3/lstm-n-13k
    mutual-lstm: {branches: lstm-s}
