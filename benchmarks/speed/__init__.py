"""What a check costs in time and memory, beside the unguarded answer."""
