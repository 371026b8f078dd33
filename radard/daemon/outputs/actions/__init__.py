"""[[action]]: a command that is run, or a URL that is called, on a gesture or another event."""
