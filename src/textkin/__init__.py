"""Find similar documents, classify and cluster them, and compare similarity measures."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi: scikit-learn alone takes a second to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
