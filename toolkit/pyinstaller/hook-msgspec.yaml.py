"""msgspec always imports this module. PyYAML is installed only for the hub's client."""

excludedimports = ["yaml"]
