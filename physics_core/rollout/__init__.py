"""The stepping loop, and the handover between controllers."""
