"""The command. It asks and shows, and holds no algorithm."""
