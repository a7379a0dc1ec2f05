# MUCH, Table 5, on SUN397's ten partitions; --set dataset.partition=1 runs one. Run Table 3 first.
#   platform submit much experiments/much/table-5-sun397.yaml --set dataset.root=SUN397
extends: table-5.yaml
dataset: {name: sun397}
sweep:
  dataset.partition: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
