"""Items in, a file out. `formats.py` lists the formats, and each has a module."""
