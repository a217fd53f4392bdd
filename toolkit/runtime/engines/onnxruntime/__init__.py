"""ONNX Runtime"""
