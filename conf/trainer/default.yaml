# Arguments of Lightning's Trainer.
accelerator: auto # a GPU when there is one
devices: 1
precision: null # mixed where the hardware has it, otherwise 32-true
