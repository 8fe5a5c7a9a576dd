"""The annotation type, the schema of parts and joints, and their geometry."""
