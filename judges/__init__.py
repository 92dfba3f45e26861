"""Small typed questions, and the judges that answer them."""
