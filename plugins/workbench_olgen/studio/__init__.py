"""A local web page for designing and playing levels. `Designer` makes every design decision."""
