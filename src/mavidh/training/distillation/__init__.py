"""Knowledge distillation: a small student network learns the feature maps of a frozen teacher."""
