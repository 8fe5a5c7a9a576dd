"""The damage simulator: a CycleGAN from clean paintings to aged ones."""
