# MUCH, Table 5, on MIT67. Run Table 3 first. For the other column, see table-5-sun397.yaml.
#   platform submit much experiments/much/table-5.yaml --set dataset.root=MIT67
extends: mit67
variants:
  places:
    method: scene-cnn
    from: null
  imagenet:
    method: multiscale-cnn
    from: null
  places+imagenet:  # not in the paper: the last row without its captions
    method: fused-cnns
    from: null
  ec:
    method: encoded-captions
    from: table-3/yang-13k
  lstm-s:
    from: table-3/lstm-n-13k
  lstm-s+places:
    from: table-3/lstm-n-13k
    scene_classifier: fusion
    fusion: {sides: []}
  lstm-s+places+imagenet:
    from: table-3/lstm-n-13k
    scene_classifier: fusion
