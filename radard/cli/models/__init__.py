"""Commands that make models and compare them."""
