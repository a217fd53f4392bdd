"""Static graphs, and the number formats that each route to an NPU takes."""
