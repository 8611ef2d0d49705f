"""Training the parts of a model, and exporting them to ONNX.

Each network has a folder with its `network`, `module` (a LightningModule) and `datamodule`, and
`trainer.train` runs them all. The `__init__` files import nothing, because torch takes seconds to load.
"""
