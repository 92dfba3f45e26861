"""Small typed questions, and the judges that answer them instead of the large model."""
