"""Acconeer's A121, a 60 GHz pulsed coherent radar, through its exploration server."""
