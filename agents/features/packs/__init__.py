"""Packs: data files that name a program, its tools and a prompt."""
