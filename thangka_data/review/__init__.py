"""Correcting predictions: whose file is whose, the queue, and the folder that Labelme is shown."""
