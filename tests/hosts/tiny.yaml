extends: demo
detector: gt-boxes
dataset: {train_scenes: 6, val_scenes: 2, points: 256}
gt-boxes: {width: 16}
attention-gru: {width: 32, input_width: 16, attention_width: 16}
words: {width: 16}
train: {steps: 14, batch_size: 2, captions_per_scene: 4, learning_rate: 3e-2, checkpoint_minutes: 0}
