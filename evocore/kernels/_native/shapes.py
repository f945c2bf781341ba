"""A compiler for users' functions that checks the shapes which Numba's `boundscheck` does not.

Left alone, Numba accepts a mask that is too short, and `a += b` reads past the end of a short `b`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, compiler, errors, ir, lowering, typed_passes
from numba.core.compiler_machinery import register_pass


class _Lower(lowering.Lower):
    def lower_inst(self, inst: Any) -> None:
        step = inst.value if isinstance(inst, ir.Assign) else inst
        operation = step.op if isinstance(step, ir.Expr) else None
        if isinstance(step, ir.SetItem):
            self._check_index(step.target, step.index)
        elif isinstance(step, ir.StaticSetItem):
            self._check_index(step.target, step.index_var)
        elif operation == "getitem":
            self._check_index(step.value, step.index)
        elif operation == "static_getitem":
            self._check_index(step.value, step.index_var)
        elif operation == "inplace_binop":
            self._check_output(step.lhs, [step.rhs])
        elif operation == "call":
            ufunc = getattr(self.typeof(step.func.name), "typing_key", None)
            if isinstance(ufunc, np.ufunc):
                for out in step.args[ufunc.nin :]:
                    self._check_output(out, step.args[: ufunc.nin])
        super().lower_inst(inst)

    def _check_index(self, array: Any, index: Any) -> None:
        if isinstance(self.typeof(array.name), types.NumpyFlatType):
            raise errors.UnsupportedError("index the array itself, not its flat", loc=self.loc)
        if index and getattr(self.typeof(index.name), "dtype", None) == types.boolean:
            self._check(self._shape(array), self._shape(index), stretches=False)

    def _shape(self, variable: Any) -> list[Any]:
        if not isinstance(kind := self.typeof(variable.name), types.Array):
            return []
        array = self.context.make_array(kind)(
            self.context, self.builder, self.loadvar(variable.name)
        )
        return list(cgutils.unpack_tuple(self.builder, array.shape))

    def _check_output(self, out: Any, operands: list[Any]) -> None:
        for operand in operands:
            self._check(self._shape(out)[::-1], self._shape(operand)[::-1], stretches=True)

    def _check(self, wanted: list[Any], given: list[Any], stretches: bool) -> None:
        builder = self.builder
        for length, other in zip(wanted, given, strict=False):
            wrong = builder.icmp_signed("!=", other, length)
            if stretches:
                wrong = builder.and_(wrong, builder.icmp_signed("!=", other, other.type(1)))
            with builder.if_then(wrong, likely=False):
                self.return_exception(ValueError, ("The shapes do not match.",))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name, lowering_class = "evocore_shape_checks", _Lower


class CheckingShapes(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, about)
            for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
