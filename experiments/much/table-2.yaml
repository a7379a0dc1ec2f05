# MUCH, Table 2: embeddings and poolings of the annotated captions, under SMN and SVM.
#   platform submit encoded-captions experiments/much/table-2.yaml \
#     --set dataset.root=VG --set dataset.scene_labels=FILE
extends: annotated.yaml
sweep:
  scene_classifier: [smn, svm]
variants:
  tfidf: {region_classifier: tfidf, pooling: average}
  word2vec: {region_classifier: word2vec, pooling: average}
  lstm:
    region_classifier: lstm-text
    sweep:
      pooling: [average, region, category, category-region, voting]
