"""The rules that say what a shell command would do, before it runs."""
