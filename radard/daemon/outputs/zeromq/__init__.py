"""Publishing on ZeroMQ. Only `settings` can be imported without loading the library."""
