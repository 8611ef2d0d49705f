# Any timm model, pooled under the lung mask in six zones.
_target_: mavidh.training.extractors.backbone.Backbone
model: vit_small_patch14_dinov2.lvd142m
layers: [6]
size: 168
