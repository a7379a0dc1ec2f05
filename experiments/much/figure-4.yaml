# MUCH, Figure 4: the long tail of Visual Genome's scenes, here as model-labelled. It gives the share
# of the test images that a trained scene-cnn run puts in each of its classes.
#   platform submit scene-cnn experiments/much/figure-4.yaml --set dataset.root=VG --from RUN
extends: vg
method: scene-cnn
dataset: {split: test}
freeze: [scene-classifier]
metrics: [scene-shares]
