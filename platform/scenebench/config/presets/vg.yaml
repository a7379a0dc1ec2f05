# Visual Genome with DenseCap's splits. Each method brings its paper's VGG-16 and schedule.
method: yang  # much needs scene labels: see vg-scenes
seed: 0
dataset:
  name: visual-genome
  root: null
  split: val
methods:
  fcln:
    dataset:
      mirror: false
