"""Which documents does this file or folder hold? How is a result table written?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
