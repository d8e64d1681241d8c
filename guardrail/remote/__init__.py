"""Models behind a server: what is sent, what each server turns out to take, and what is done when it fails."""
