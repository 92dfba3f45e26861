"""Decision points (small typed questions), and the judges that answer them cheaply."""
