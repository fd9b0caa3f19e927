"""One particular framework: whether it is one, its rank, its flexes and its stresses."""

from incidence.rigidity.frameworks.analysis import Analysis, analyse
from incidence.rigidity.frameworks.findings import FrameworkFindings, framework_findings
from incidence.rigidity.frameworks.pinning import PinFindings, PinSpan, pin_findings
from incidence.rigidity.frameworks.sampling import random_framework
from incidence.rigidity.frameworks.validation import Degenerate, OffSpan, Validation, validate

__all__ = [
    "Analysis",
    "Degenerate",
    "FrameworkFindings",
    "OffSpan",
    "PinFindings",
    "PinSpan",
    "Validation",
    "analyse",
    "framework_findings",
    "pin_findings",
    "random_framework",
    "validate",
]
