"""Jobs on a Dask cluster: documents are cut into parts, and workers run the usual code on each part."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
