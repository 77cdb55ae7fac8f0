"""What holds while something else weighs on the server."""
