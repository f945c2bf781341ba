"""Simulate how alignment tests select beliefs in populations of AI models."""

import lazy_loader

from evocore.version import __version__ as __version__

# __init__.pyi lists the names. They load on first use, so `--help` waits for no large library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
