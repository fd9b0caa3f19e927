"""A framework serves where a system is wanted, and a system with positions as a framework."""

from incidence.errors import InputError
from incidence.model.framework import Framework
from incidence.model.system import System


def as_system(system: System | Framework) -> System:
    """The system itself, or that of a framework."""
    if isinstance(system, Framework):
        return system.system
    if not isinstance(system, System):
        raise InputError(
            f"expected a System, such as System(d, edges), not {type(system).__name__}"
        )
    return system


def as_framework(framework: System | Framework) -> Framework:
    """The framework itself, or that of a system with pins and positions, such as `load` gives."""
    return framework if isinstance(framework, Framework) else Framework(as_system(framework))
