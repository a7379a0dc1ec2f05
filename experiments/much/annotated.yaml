# Scene recognition from the annotated captions, which Table 2 and Figure 6 extend.
#   platform submit encoded-captions experiments/much/annotated.yaml \
#     --set dataset.root=VG --set dataset.scene_labels=FILE
extends: vg-scenes
method: encoded-captions
dataset: {split: test}
detector: annotated-boxes
relation_encoders: []
decoder: annotated-captions
selector: null
# Annotated regions have no confidence to rank them by.
average: {top: null}
region: {top: null}
category: {top: null}
category-region: {top: null}
voting: {top: null}
