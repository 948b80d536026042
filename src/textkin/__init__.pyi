from .corpus.reader import read as read
from .corpus.table import Corpus as Corpus
from .errors import InputError as InputError
from .text.vectorizer import Vectorizer as Vectorizer
