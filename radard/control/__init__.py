"""The local control socket: commands for a running daemon, and the loan of its samples."""
