"""Small utilities that know nothing about agents."""
