"""The local control socket: commands for a running daemon, and its live samples."""
