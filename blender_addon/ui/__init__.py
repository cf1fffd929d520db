"""Everything that the user sees in Blender's window."""
