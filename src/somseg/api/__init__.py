"""What users call. It accepts anything image-like, and validates it once."""
