"""What evaluation and search know of a model, and how people are compared. It needs no torch."""

from mmpops.runtime.loading import open_model
from mmpops.runtime.model import Found, Route, SearchModel
from mmpops.runtime.peers import Peers

__all__ = ['Found', 'Peers', 'Route', 'SearchModel', 'open_model']
