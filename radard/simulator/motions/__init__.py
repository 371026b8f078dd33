"""What people and things do: poses and paths over time, with no radar in them."""
