"""[[action]]: a command that is run, a URL that is called or a key that is pressed, on some event."""
