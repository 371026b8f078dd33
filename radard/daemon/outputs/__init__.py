"""The messages, and all that receives them. An output is a subclass of `output.Output`."""
