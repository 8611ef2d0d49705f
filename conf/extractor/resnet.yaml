# A faster backbone, which agrees less with radiologists.
_target_: mavidh.training.extractors.backbone.Backbone
model: resnet18.a1_in1k
layers: [2, 3]
size: 224
