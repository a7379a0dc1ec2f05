# Self-critical training against cross-entropy, continued from one run for equally many steps.
#   platform submit more scanrefer-layout --set dataset.root=DIR --name base
#   platform submit more experiments/self-critical.yaml --set dataset.root=DIR --from base
# Chosen on scenes held out of 6,361 training descriptions.
extends: scanrefer-layout
train:
  steps: 400
  batch_size: 8
variants:
  cross-entropy:  # with the preset's dropout, label smoothing and weight decay
    train: {learning_rate: 1e-4}
  self-critical:
    train: {self_critical: true, learning_rate: 4e-4, weight_decay: 0}
    search: {temperature: 0.5}  # label smoothing leaves a tenth of each draw to chance words
