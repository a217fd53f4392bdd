"""Documents on the command line: files and folders, and updating their translations."""
