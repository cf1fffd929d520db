"""The stages of an export. `exporting` runs them."""
