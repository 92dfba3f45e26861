"""Keeps each model request within the context window.

New tool output is filtered (`admission`), stale results are dropped (`forgetting`), and a nearly
full window is compacted (`compaction`). Nothing is summarised: removed text is replaced by a
pointer, and the `recall` tool returns the original from the log. The `locate` and `judge_items`
tools let a model search without reading much.
"""
