"""What the functions of this package accept in place of a system."""

from incidence.errors import InputError
from incidence.model import Framework, System


def as_system(system: System | Framework) -> System:
    """The system itself, or that of a framework."""
    if isinstance(system, Framework):
        return system.system
    if not isinstance(system, System):
        raise InputError(
            f"expected a System, such as System(d, edges), not {type(system).__name__}"
        )
    return system
