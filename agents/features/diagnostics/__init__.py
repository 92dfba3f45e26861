"""Diagnostics: what a language server says that an edit has broken."""
