"""HTML and Markdown, which can hold each other's markup."""
