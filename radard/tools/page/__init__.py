"""The live page: a small web server, and the plain files that it serves."""
