"""Work in other processes: a pool of them, and a child's line to the parent that started it."""
