"""Skills, per-file rules and capabilities (MCP servers, packs and web tools).

A user may have many installed, so a bee is shown only those relevant to its task, and can search
for or open the others. `hive/config/discovery/` finds what is installed.
"""
