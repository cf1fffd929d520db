"""Walking and running with no clip, after SIMBICON (Yin, Loken and van de Panne, 2007)."""
