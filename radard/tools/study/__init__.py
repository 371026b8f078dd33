"""The two papers' methods beside radard's own, on any annotated recordings. The daemon never imports this."""
