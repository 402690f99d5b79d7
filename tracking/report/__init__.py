"""A sweep's report, as one HTML file that needs no network, and its figures."""
