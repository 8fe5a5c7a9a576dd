"""From labelled shapes to limbs and figures, whatever format the shapes came in."""
