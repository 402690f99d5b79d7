"""What a sweep does before and after its trials."""
