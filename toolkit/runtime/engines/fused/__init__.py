"""Decoding with our own ONNX Runtime operators, whose source is in kernels/."""
