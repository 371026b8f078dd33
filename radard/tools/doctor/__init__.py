"""Looks at a live signal, and says in plain words what is wrong and what to do."""
