"""Files to rows, rows to examples, and tokens back to text. Knows neither torch nor Lightning."""
