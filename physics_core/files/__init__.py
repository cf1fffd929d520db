"""Reading users' files and writing ours safely, whatever they hold."""
