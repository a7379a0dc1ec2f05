# Scores that papers report, times 100. None was measured with scenebench.
# `source` is where a figure was read. A protocol that ends in "?" is likely but unconfirmed, and a
# row without one states none. `apart` says why a row fits no ranking here.
sources:
  more: MORE (ECCV 2022), Tables 1 and 2
  3djcg: README_3DJCG.md of zlccccc/3DVL_Codebase
  spacap: README of heng-hw/SpaCap3D
  d3net: README of daveredrum/D3Net
  video: second-hand, ai-paper-reviewer.com on arXiv 2412.00493, Table 8
  bica: second-hand, papernotes.org on arXiv 2408.06662
  curvature: second-hand, papernotes.org on Curvature-Aware Captioning
  dc-scene: second-hand, README of DC-Scene (arXiv 2505.15232)
  wizwand: second-hand, wizwand.com
  server: Scan2Cap benchmark of September 2024, as pictured in ZzZZCHS/Chat-Scene
  flexcap: FlexCap, Table 4
  capdet: CapDet, Tables 2, 3 and 5
  own: the method's repository
  much-3: MUCH (ACM MM 2019), Table 3
  much-4: MUCH (ACM MM 2019), Table 4
  much-5: MUCH (ACM MM 2019), Table 5
  much-quoted: second-hand, MUCH (ACM MM 2019), Table 5
  semantic: README of vpulab/Semantic-Aware-Scene-Recognition
  semantic-quoted: second-hand, README of vpulab/Semantic-Aware-Scene-Recognition
  fosnet: abstract of arXiv 1907.07570

# A table's keys hold for each of its rows, unless the row has its own.
tables:
  - task: scan-captioning
    dataset: scanrefer
    split: val
    metrics: [cider@0.25, bleu4@0.25, meteor@0.25, rouge@0.25, cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5, map@0.5]
    rows:
      - {method: 2D-3D Proj., protocol: "scan2cap?", inputs: [frames], source: more, scores: [18.29, 10.27, 16.67, 33.63, 8.31, 2.31, 12.54, 25.93, 10.50]}
      - {method: 3D-2D Proj., protocol: "scan2cap?", inputs: [frames], source: more, scores: [19.73, 17.86, 19.83, 40.68, 11.47, 8.56, 15.73, 31.65, 31.83]}
      - {method: VoteNetRetr, protocol: "scan2cap?", inputs: [multiview], source: more, scores: [15.12, 18.09, 19.93, 38.99, 10.18, 13.38, 17.14, 33.22, 31.83]}
      - {method: Scan2Cap, protocol: scan2cap, inputs: [rgb], source: more, scores: [53.73, 34.25, 26.14, 54.95, 35.20, 22.36, 21.44, 43.57, 29.13]}
      - {method: Scan2Cap, protocol: scan2cap, inputs: [multiview], source: more, scores: [56.82, 34.18, 26.29, 55.27, 39.08, 23.32, 21.97, 44.78, 32.21]}
      - {method: "Scan2Cap, rerun", protocol: scan2cap, inputs: [rgb], source: more, scores: [51.05, 32.99, 25.59, 53.82, 35.11, 22.26, 21.44, 43.70, 28.86]}
      - {method: "Scan2Cap, rerun", protocol: scan2cap, inputs: [multiview], source: more, scores: [53.88, 32.71, 25.64, 53.87, 38.11, 22.63, 21.60, 44.06, 31.47]}
      - {method: MORE, protocol: scan2cap, inputs: [rgb], source: more, scores: [58.89, 35.41, 26.36, 55.41, 38.98, 23.01, 21.65, 44.33, 31.93]}
      - {method: MORE, protocol: scan2cap, inputs: [multiview], source: more, scores: [62.91, 36.25, 26.75, 56.33, 40.94, 22.93, 21.66, 44.42, 33.75]}
      - {method: SpaCap3D, protocol: scan2cap, inputs: [rgb], source: spacap, remark: best of many evaluations, scores: [null, null, null, null, 42.76, 25.38, 22.84, 45.66, 35.55]}
      - {method: SpaCap3D, protocol: scan2cap, inputs: [multiview], source: spacap, remark: best of many evaluations, scores: [null, null, null, null, 44.02, 25.26, 22.33, 45.36, 36.64]}
      - {method: X-Trans2Cap, source: wizwand, scores: [null, null, null, null, 43.87, null, null, null, null]}
      - {method: 3DJCG, protocol: scan2cap, inputs: [rgb], source: 3djcg, scores: [60.86, 39.67, 27.45, 59.02, 47.68, 31.53, 24.28, 51.08, null]}
      - {method: 3DJCG, protocol: scan2cap, inputs: [multiview], source: 3djcg, scores: [64.70, 40.17, 27.66, 59.23, 49.48, 31.03, 24.22, 50.80, null]}
      - {method: D3Net speaker, protocol: d3net, inputs: [multiview], source: d3net, remark: input unconfirmed; approximate, scores: [null, null, null, null, 46, null, null, null, 47]}
      - {method: D3Net, protocol: d3net, inputs: [multiview], self_critical: true, source: video, remark: input unconfirmed; training unconfirmed, scores: [null, null, null, null, 62.64, 35.68, 25.72, 53.90, null]}
      - {method: Vote2Cap-DETR, protocol: vote2cap, inputs: [rgb], source: curvature, remark: input unconfirmed, scores: [null, null, null, null, 61.81, 34.46, 26.22, 54.40, null]}
      - {method: Vote2Cap-DETR, protocol: vote2cap, inputs: [rgb], self_critical: true, source: bica, scores: [84.15, null, null, null, 73.77, 38.21, 26.64, 54.71, 45.56]}
      - {method: Vote2Cap-DETR++, protocol: vote2cap, inputs: [rgb], source: dc-scene, scores: [76.36, 41.37, 28.70, 60.00, 67.58, 37.05, 26.89, 55.64, null]}
      - {method: Vote2Cap-DETR++, protocol: vote2cap, inputs: [rgb], self_critical: true, source: bica, scores: [88.28, null, null, null, 78.16, 39.72, 26.94, 55.52, null]}
      - {method: BiCA, protocol: "vote2cap?", inputs: [rgb], self_critical: true, source: bica, scores: [89.72, null, null, null, 80.14, 40.16, 27.76, 56.10, null]}
      - {method: Chat-Scene, protocol: chat-scene, inputs: [frames], source: video, scores: [null, null, null, null, 77.19, 36.34, 28.01, 58.12, null]}
      - {method: Video-3D LLM, inputs: [frames], source: video, scores: [null, null, null, null, 83.77, 42.43, 28.87, 62.34, null]}

  # With annotated boxes every object is found, so the threshold and the matching play no part.
  - task: scan-captioning
    dataset: scanrefer
    split: val
    setting: annotated-boxes
    protocol: scan2cap
    source: more
    metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5]
    rows:
      - {method: OracleRetr2D, inputs: [frames], scores: [20.51, 20.17, 23.76, 50.98]}
      - {method: Oracle2Cap2D, inputs: [frames], scores: [58.44, 37.05, 28.59, 61.35]}
      - {method: OracleRetr3D, scores: [33.03, 23.36, 25.80, 52.99]}
      - {method: Scan2Cap, inputs: [multiview], scores: [67.95, 41.49, 29.23, 63.66]}
      - {method: MORE, inputs: [multiview], scores: [70.39, 42.34, 29.55, 64.31]}
      - {method: MORE, inputs: [rgb], scores: [67.15, 43.52, 29.55, 65.09]}

  - task: scan-captioning
    dataset: nr3d
    split: val
    metrics: [cider@0.5, bleu4@0.5, meteor@0.5, rouge@0.5, map@0.5]
    rows:
      - {method: Scan2Cap, protocol: scan2cap, inputs: [multiview], source: spacap, scores: [24.10, 15.01, 21.01, 47.95, 32.21]}
      - {method: SpaCap3D, protocol: scan2cap, inputs: [multiview], source: spacap, remark: best of many evaluations, scores: [33.71, 19.92, 22.61, 50.50, 38.11]}
      - {method: Vote2Cap-DETR++, protocol: vote2cap, inputs: [rgb], source: curvature, scores: [47.08, 27.70, 25.44, 55.22, null]}
      - {method: Vote2Cap-DETR++, protocol: vote2cap, inputs: [rgb], self_critical: true, source: bica, scores: [47.62, 28.41, 25.63, 54.77, null]}
      - {method: BiCA, protocol: "vote2cap?", inputs: [rgb], self_critical: true, source: bica, remark: input unconfirmed, scores: [49.81, 28.83, 25.85, 56.46, null]}

  - task: scan-captioning
    dataset: scanrefer
    split: test
    protocol: benchmark
    source: server
    metrics: [cider-f1@0.5, bleu4-f1@0.5, meteor-f1@0.5, rouge-f1@0.5, map@0.5]
    rows:
      - {method: Chat-Scene, scores: [34.56, 18.59, 15.27, 31.62, 48.56]}
      - {method: Vote2Cap-DETR++, scores: [33.60, 19.08, 13.86, 30.12, 50.90]}
      - {method: Vote2Cap-DETR, scores: [31.28, 17.78, 13.16, 28.42, 44.54]}
      - {method: D3Net speaker, scores: [20.88, 13.35, 10.22, 22.37, 41.98]}
      - {method: 3DJCG, scores: [19.18, 13.50, 10.13, 22.07, 38.67]}
      - {method: SpaCap3D, scores: [13.59, 8.83, 7.38, 15.91, 32.75]}
      - {method: X-Trans2Cap, scores: [12.74, 8.08, 6.53, 13.92, 27.95]}

  - task: image-captioning
    dataset: visual-genome
    split: test
    remark: probably release 1.0
    metrics: [map]
    rows:
      - {method: FCLN, protocol: densecap, source: own, scores: [5.39]}
      - {method: "FCLN, released weights", protocol: densecap, source: own, scores: [5.70]}
      - {method: Yang 2017, source: flexcap, scores: [9.31]}
      - {method: "Yang 2017, released weights", protocol: yang, source: own, remark: release 1.0; approximate, scores: [9.05]}
      - {method: COCG, source: flexcap, scores: [9.82]}
      - {method: CAG-Net, source: flexcap, scores: [10.51]}
      - {method: TDC+ROCSU, source: flexcap, scores: [11.49]}
      - {method: GRiT (ViT-B), protocol: densecap, source: own, scores: [15.5]}
      - {method: FlexCap on GRiT's boxes, source: flexcap, scores: [16.2]}

  - task: image-captioning
    dataset: visual-genome
    split: test
    source: capdet
    remark: release 1.2
    metrics: [map]
    rows:
      - {method: FCLN, scores: [5.16]}
      - {method: Yang 2017, scores: [9.96]}
      - {method: ImgG, scores: [9.68]}
      - {method: COCD, scores: [9.75]}
      - {method: COCG, scores: [10.39]}
      - {method: TDC, scores: [11.90]}
      - {method: CapDet, scores: [13.83]}
      - {method: "CapDet, also trained on Objects365", scores: [15.44]}

  - task: image-captioning
    dataset: visual-genome
    split: test
    setting: annotated-boxes
    metrics: [map]
    rows:
      - {method: FCLN, source: flexcap, scores: [27.11]}
      - {method: CAG-Net, source: flexcap, scores: [36.29]}
      - {method: FlexCap, source: flexcap, scores: [46.9]}
      - {method: ControlCap, protocol: controlcap, source: own, remark: release 1.2; also trained on RefCOCOg, scores: [44.7]}
      - {method: DynRefer, protocol: controlcap, source: own, remark: release 1.2, scores: [47.6]}

  - task: image-captioning
    dataset: visual-genome
    split: val
    metrics: [map, detection-map]
    rows:
      - {method: densecap-pytorch, protocol: controlcap, source: own, remark: release 1.2, scores: [9.38, 25.30]}

  - task: image-captioning
    dataset: visual-genome
    split: unstated
    source: much-3
    metrics: [map]
    rows:
      - {method: "Yang 2017, re-implemented", scores: [8.75]}
      - {method: MUCH LSTM-C, scores: [8.70]}
      - {method: MUCH LSTM-N, scores: [8.71]}

  - task: image-captioning
    dataset: vg-13k
    split: unstated
    source: much-3
    apart: the paper's scene labels were never released
    metrics: [map, map-with-scene-words]
    rows:
      - {method: "Yang 2017, re-implemented", scores: [8.84, null]}
      - {method: MUCH LSTM-C, remark: evidently counts its scene words, scores: [null, 12.33]}
      - {method: MUCH LSTM-N, remark: evidently counts its scene words, scores: [null, 13.06]}

  - task: scene-recognition
    split: test
    protocol: standard
    dataset: vg-13k
    source: much-4
    apart: the paper's scene labels were never released
    metrics: [accuracy]
    rows:
      - {method: Places CNN, scores: [58.2]}
      - {method: EC (average), setting: annotated-captions, scores: [46.6]}
      - {method: EC (CRW), setting: annotated-captions, scores: [48.7]}
      - {method: EC (average), scores: [47.3]}
      - {method: EC (CRW), scores: [48.8]}
      - {method: LSTM-S, scores: [49.6]}
      - {method: LSTM-S + Places, scores: [60.2]}

  - task: scene-recognition
    split: test
    protocol: standard
    dataset: mit67
    metrics: [accuracy]
    rows:
      - {method: Places CNN, source: much-5, scores: [81.3]}
      - {method: Multi-scale ImageNet CNN, source: much-5, scores: [75.8]}
      - {method: EC (CRW), source: much-5, scores: [63.8]}
      - {method: LSTM-S (CRW), source: much-5, scores: [64.9]}
      - {method: LSTM-S + Places, source: much-5, scores: [82.8]}
      - {method: LSTM-S + Places + ImageNet (MUCH), source: much-5, scores: [87.4]}
      - {method: Semantic-FV, source: much-quoted, scores: [79.0]}
      - {method: Hybrid-CNN, source: much-quoted, scores: [79.5]}
      - {method: Dual CNN-DL, source: much-quoted, scores: [86.4]}
      - {method: Places + ImageNet (Dixit 2016), source: much-quoted, scores: [87.2]}
      - {method: VSAD, source: semantic-quoted, scores: [86.20]}
      - {method: SDO (9 scales), source: semantic-quoted, scores: [86.76]}
      - {method: Semantic-Aware (ResNet-50), source: semantic, scores: [87.10]}
      - {method: FOSNet, source: fosnet, scores: [90.37]}

  - task: scene-recognition
    split: test
    protocol: standard
    dataset: sun397
    apart: its partitions are unknown
    metrics: [accuracy]
    rows:
      - {method: Places CNN, source: much-5, scores: [67.6]}
      - {method: Multi-scale ImageNet CNN, source: much-5, scores: [60.8]}
      - {method: EC (CRW), source: much-5, scores: [44.8]}
      - {method: LSTM-S (CRW), source: much-5, scores: [45.8]}
      - {method: LSTM-S + Places, source: much-5, scores: [68.4]}
      - {method: LSTM-S + Places + ImageNet (MUCH), source: much-5, scores: [72.6]}
      - {method: Semantic-FV, source: much-quoted, scores: [61.7]}
      - {method: Hybrid-CNN, source: much-quoted, scores: [61.8]}
      - {method: Dual CNN-DL, source: much-quoted, scores: [70.1]}
      - {method: Places + ImageNet (Dixit 2016), source: much-quoted, scores: [71.1]}
      - {method: VSAD, source: semantic-quoted, scores: [73.00]}
      - {method: SDO (9 scales), source: semantic-quoted, scores: [73.41]}
      - {method: Semantic-Aware (ResNet-50), source: semantic, scores: [74.04]}
      - {method: FOSNet, source: fosnet, scores: [77.28]}
