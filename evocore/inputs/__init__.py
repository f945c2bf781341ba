"""Users' own belief tables and activation matrices."""
