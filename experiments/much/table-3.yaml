# MUCH, Table 3: dense captioning with and without scene words. Trains a base model on all images,
# and fine-tunes the baseline and MUCH from it for the same number of steps on the labelled ones.
# Table 4, Table 5 and Figure 5 start from its runs yang-13k and lstm-n-13k.
#   platform submit much experiments/much/table-3.yaml \
#     --set dataset.root=VG --set dataset.scene_labels=FILE
extends: vg-scenes
dataset: {split: test}
nms: {iou: 0.4}
region_classifier: null
pooling: null
scene_classifier: null
variants:
  base:
    method: yang
    extends: vg
    dataset: {scene_labels: null}
  yang-13k:
    method: yang
    from: base
    scene_classifier: scene-cnn  # the control for map-with-scene-words: a CNN's scene as a prefix
  lstm-n-13k:
    from: base
  lstm-c-13k:
    from: lstm-n-13k
    freeze: [captioner]
    mutual-lstm: {branches: lstm-c}
    selector: nms
  # The same three models on the whole test split.
  yang-108k:
    method: yang
    from: yang-13k
    freeze: [captioner]
    dataset: {scene_labels: null}
  lstm-c-108k:
    from: lstm-n-13k
    freeze: [captioner]
    mutual-lstm: {branches: lstm-c}
    selector: nms
    dataset: {scene_labels: null}
  lstm-n-108k:
    from: lstm-n-13k
    freeze: [captioner, selector]
    dataset: {scene_labels: null}
