# MUCH, Table 1: what the final NMS owes to its order, and what to suppression. Trains one captioner.
#   platform submit yang experiments/much/table-1.yaml --set dataset.root=VG
extends: vg
dataset: {split: test}
variants:
  ordered:
    nms: {order: region, iou: 0.4}
  ordered-unsuppressed:
    from: ordered
    freeze: [captioner]
    nms: {order: region, iou: 1}
  random:
    from: ordered
    freeze: [captioner]
    nms: {order: random, iou: 0.4}
  random-unsuppressed:
    from: ordered
    freeze: [captioner]
    nms: {order: random, iou: 1}
