"""The MCP client: a server's definition, its sign-in, and the connection to it."""
