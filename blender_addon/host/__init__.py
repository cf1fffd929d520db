"""This process and its machine: output, paths, memory and limits."""
