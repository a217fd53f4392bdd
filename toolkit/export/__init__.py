"""The training side: checkpoints to bundles. Import the module that you need; some need torch."""
