"""The servers: HTTP and the page, and the language server."""
