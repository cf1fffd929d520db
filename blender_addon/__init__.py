"""Everything that touches Blender: reading rigs, writing actions, the panel and the command."""
