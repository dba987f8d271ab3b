"""Capabilities that plug into the kernel, one package each. `table` lists them."""
