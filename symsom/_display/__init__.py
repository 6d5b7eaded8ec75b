"""What the plots and the report both show, as arrays. Nothing here draws."""
