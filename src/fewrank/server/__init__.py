"""The HTTP API and the page. Only this package knows status codes."""
