# MUCH, Figure 6: EC's accuracy by the number of annotated captions that an image has.
#   platform submit encoded-captions experiments/much/figure-6.yaml \
#     --set dataset.root=VG --set dataset.scene_labels=FILE
extends: annotated.yaml
metrics: [accuracy-by-captions]
