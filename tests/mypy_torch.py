"""A mypy plugin that checks a torch module as it checks any other object.

Torch declares that a module has every attribute, and that a call to it takes any arguments.
"""

from functools import partial

from mypy.errorcodes import ATTR_DEFINED
from mypy.plugin import Plugin
from mypy.subtypes import find_member
from mypy.types import AnyType, CallableType, TypeOfAny, get_proper_type

MODULE = 'torch.nn.modules.module.Module'


class TorchPlugin(Plugin):
    def get_attribute_hook(self, fullname):
        """Reading an attribute that no class declares is an error."""
        owner, _, name = fullname.rpartition('.')
        if owner == MODULE and not self.lookup_fully_qualified(MODULE).node.get(name):
            return partial(undeclared, name)
        return None

    def get_method_signature_hook(self, fullname):
        """A call to one of our modules has the signature of its ``forward``."""
        is_ours = fullname.startswith('mmpops.') and fullname.endswith('.__call__')
        return as_forward if is_ours else None


def undeclared(name, call):
    call.api.fail(f'"{call.type}" has no attribute "{name}"', call.context, code=ATTR_DEFINED)
    return AnyType(TypeOfAny.from_error)


def as_forward(call):
    if call.type.type.has_base(MODULE):
        forward = get_proper_type(find_member('forward', call.type, call.type))
        if isinstance(forward, CallableType):
            return forward
    return call.default_signature


def plugin(version):
    return TorchPlugin
