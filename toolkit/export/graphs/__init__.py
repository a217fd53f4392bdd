"""ONNX graphs: one forward pass, and a subclass of it for each target."""
