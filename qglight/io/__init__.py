"""Files and the hub: atomic writing, and readers and writers of rows."""
