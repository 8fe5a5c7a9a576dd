"""Running a model, and decoding its outputs into limbs and figures."""
