# A network with one hidden layer, trained by Lightning.
_target_: mavidh.training.severity.neural_head.classifier.NeuralHead
hidden: 16
steps: 60
learning_rate: 0.01
weight_decay: 0.05
seed: ${seed}
