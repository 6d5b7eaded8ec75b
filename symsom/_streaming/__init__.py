"""Learning from a stream: running statistics, and the rows that start them."""
