"""Trained networks and scorers as ONNX graphs, in float or int8."""
