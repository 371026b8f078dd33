"""Recordings: reading the files that users bring, and writing SigMF."""
