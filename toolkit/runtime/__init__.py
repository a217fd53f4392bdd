"""What ships inside an app: no torch, no onnx and no network."""
