"""Wrong options for a quiz's items."""
