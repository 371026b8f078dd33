"""The command line, by subject. `main` lists the commands."""
