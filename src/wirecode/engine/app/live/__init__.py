"""`doctor --live`: real requests that show what works with one model."""
