"""What the daemon tells its user."""
