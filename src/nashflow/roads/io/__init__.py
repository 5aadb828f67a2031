"""In and out: bytes -> `Table` -> fields with units -> checked `Network` and its account."""
