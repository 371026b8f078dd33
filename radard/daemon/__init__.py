"""The daemon: `settings` say what `sensors` to read, and `policy` what reaches the `outputs`."""
