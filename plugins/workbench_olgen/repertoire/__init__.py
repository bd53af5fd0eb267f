"""A decoder's repertoire of checked segments, and the critic with which SAC chooses among them."""
