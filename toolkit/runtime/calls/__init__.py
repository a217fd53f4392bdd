"""One call of a translator: its options, its models, and the threads of streams and asyncio."""
