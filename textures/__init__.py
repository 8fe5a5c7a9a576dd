"""The robe library: what draws its textures, and what cuts new ones from paintings."""
