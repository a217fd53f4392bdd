"""ONNX graphs: one forward pass, and the form that each target gives it."""
