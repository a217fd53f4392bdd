"""A local HTTP server with LibreTranslate's API, and its web page. Needs the [serve] extra."""
