"""Reads, checks, combines, applies and reverts patches.

A patch is what a worker changed, given as a pair of git trees, `start` and `end`.
"""
