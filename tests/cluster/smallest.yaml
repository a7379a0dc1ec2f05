# A whole run that does next to nothing: one step, and one scene to score.
extends: demo
detector: gt-boxes
relation_encoders: []
dataset: {train_scenes: 2, val_scenes: 1, points: 256}
gt-boxes: {width: 8}
attention-gru: {width: 8, input_width: 8, attention_width: 8}
words: {width: 8}
search: {max_words: 3}
train: {steps: 1, batch_size: 2, captions_per_scene: 1}
