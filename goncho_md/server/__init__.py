"""`goncho-md serve`: a page, a JSON API, MCP over HTTP and Honcho's routes, on loopback only."""
