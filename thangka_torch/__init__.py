"""What the networks of `mythpose` and `gan` share: devices, mixed precision and CUDA graphs."""
