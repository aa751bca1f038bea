"""`qglight serve`: a JSON API, and a page on which to review a quiz."""
