"""Train a checkpoint further: fine-tuning on pairs, and distilling into a faster student."""
