"""Static graphs, and the number formats that each NPU's provider takes."""
