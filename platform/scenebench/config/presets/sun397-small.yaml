# A few classes of SUN397 on two CPU cores.
extends: sun397
scene-cnn: {backbone: resnet18.a1_in1k}
multiscale-cnn: {backbone: resnet18.a1_in1k, sides: [128, 192]}
fusion: {backbone: resnet18.a1_in1k, multiscale_backbone: resnet18.a1_in1k, sides: [128, 192]}
decoder-state: {hidden: 128, per_image: 30}
tfidf: {hidden: 128, per_image: 30}
word2vec: {hidden: 128, per_image: 30, width: 64}
lstm-text: {hidden: 128, per_image: 30, width: 64, learning_rate: 3e-3}
