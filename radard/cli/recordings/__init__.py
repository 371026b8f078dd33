"""Commands that make a recording, or look into one."""
