"""Label images: connecting, merging and measuring regions."""
