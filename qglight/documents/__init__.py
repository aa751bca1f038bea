"""A reader for each format: a file in, clean passages out."""
