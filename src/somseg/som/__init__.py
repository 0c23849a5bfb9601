"""The self-organising map engine that every method uses."""
