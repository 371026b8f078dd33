"""Publishing: the messages, and the transports that carry them."""
