"""Verifies a finding's evidence, by finding its quotes in what tools and checks really returned."""
