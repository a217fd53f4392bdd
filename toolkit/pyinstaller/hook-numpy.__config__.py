"""NumPy's report of its build would bring PyYAML, and prints JSON without it."""

excludedimports = ["yaml"]
