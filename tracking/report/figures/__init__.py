"""Drawing. Each function takes plain plot data and returns a matplotlib figure; none reads a sweep."""
