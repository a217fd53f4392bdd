"""OpenVINO"""
