"""Lets kernels pass a named tuple of arrays as one pointer.

numba passes each field of each array as an argument of its own. For the whole state that is some two hundred arguments
in every call, which makes calls slow and compiling very slow. Kernels can read such a tuple's fields by name, and
nothing else.
"""

import zlib
from typing import Any, TypeVar

from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

Group = TypeVar("Group", bound=type)


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, group: Any) -> None:
        self.group = group
        super().__init__(f"{group.instance_class.__name__}_{zlib.crc32(group.name.encode()):08x}")


class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.group).get_value_type().as_pointer())


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return dict(zip(reference.group.fields, reference.group.types, strict=True)).get(name)


def _load(builder: Any, address: Any) -> Any:
    """Load a value one word at a time, and promise of each word that it stays the same while a kernel runs."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(address)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = kind(ir.Undefined)
    for place in range(len(kind)):
        value = builder.insert_value(value, _load(builder, cgutils.gep_inbounds(builder, address, 0, place)), place)
    return value


def _field(_context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    return _load(builder, cgutils.gep_inbounds(builder, pointer, 0, reference.group.fields.index(name)))


def _from_python(reference: _Reference, given: Any, call: Any) -> Any:
    native = call.unbox(reference.group, given)
    pointer = cgutils.alloca_once_value(call.builder, native.value)
    return NativeValue(pointer, is_error=native.is_error, cleanup=native.cleanup)


register_model(_Reference)(_Pointer)
infer_getattr(_Fields)
lower_getattr_generic(_Reference)(_field)
unbox(_Reference)(_from_python)


def by_reference(group: Group) -> Group:
    """A decorator for a named tuple's class."""
    typeof_impl.register(group)(lambda given, _: _Reference(types.NamedTuple([*map(typeof, given)], group)))
    return group
