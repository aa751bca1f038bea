"""The word lists and rules that know English. They run no model and open no file."""
