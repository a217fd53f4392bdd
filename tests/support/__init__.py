"""What the tests share: tiny checkpoints, back ends and references."""
