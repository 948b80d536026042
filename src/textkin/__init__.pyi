from .errors import InputError as InputError
from .text.vectorizer import Vectorizer as Vectorizer
