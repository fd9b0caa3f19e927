"""Systems and frameworks."""

from incidence.model.framework import Framework
from incidence.model.system import System

__all__ = ["Framework", "System"]
