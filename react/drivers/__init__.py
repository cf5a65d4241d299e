"""The I/O that the loop asks for, done blocking or async."""
