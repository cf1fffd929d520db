"""The mannequin, the demo character and the example shots."""
