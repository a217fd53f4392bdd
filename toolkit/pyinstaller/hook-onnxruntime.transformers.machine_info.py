"""ONNX Runtime's debug report would bring these into any app that is built beside them."""

excludedimports = ["tensorflow", "torch", "transformers"]
