"""The equations of motion, and the muscles and stops at the joints."""
