"""Wire formats of serial boards: bytes in, rows of numbers and gaps out. No I/O."""
