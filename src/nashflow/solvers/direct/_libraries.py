"""Linear programs by HiGHS, and quadratic ones by PIQP. Their word is not taken for it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy

from ._factors import Factors
from ._program import Program

Candidate = tuple[np.ndarray, int]

_POLISHES = 3
# Where a bound holds with a zero multiplier, the residual is the root of the duality gap.
_ACCURATE = {
    "eps_abs": 1e-10,
    "eps_rel": 1e-13,
    "eps_duality_gap_abs": 1e-15,
    "eps_duality_gap_rel": 1e-15,
    "max_iter": 45,
}
# PIQP's regularisation suits degenerate programs, but hides a long chain's weakest directions.
_BARELY_REGULARISED = {
    "delta_init": 1e-12,
    "rho_init": 1e-10,
    "reg_lower_limit": 1e-16,
    "reg_finetune_lower_limit": 1e-18,
    "max_iter": 120,
}
_PATIENT = {"eps_duality_gap_abs": 1e-30, "eps_duality_gap_rel": 0.0, "max_iter": 300}


def optimise(program: Program) -> Iterator[Candidate]:
    """Candidates for the minimum of x' matrix x / 2 + offset' x, with their multipliers."""
    attempts: list[Callable[[], Candidate | None]] = [partial(_highs, program)] * program.is_linear
    attempts += [partial(_piqp, program, extra) for extra in ({}, _BARELY_REGULARISED, _PATIENT)]
    for attempt in attempts:
        if (found := attempt()) is None:
            return
        z, steps = found
        yield z, steps
        for more, polished in enumerate(_polished(program, z), 1):
            yield polished, steps + more


def _cost_unit(program: Program) -> float:
    """The libraries' tolerances are absolute, so they get costs of about 1."""
    sizes = np.append(abs(program.offset), abs(program.sparse_matrix.data))
    return 2.0 ** np.round(np.log2(sizes[sizes > 0]).mean()) if sizes.any() else 1.0


def _highs(program: Program) -> Candidate | None:
    import highspy

    rows, unit = program.rows, _cost_unit(program)
    solver: Any = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("primal_feasibility_tolerance", 1e-10)
    solver.setOptionValue("dual_feasibility_tolerance", 1e-10)
    solver.passModel(
        *(rows.shape[1], rows.shape[0], rows.nnz),
        *(highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0),
        *(program.offset / unit, program.lower, program.upper),
        *(np.where(program.equality, program.bound, -np.inf), program.bound),
        *(rows.indptr, rows.indices, rows.data, np.zeros(rows.shape[1], np.int32)),
    )
    solver.run()
    solution = solver.getSolution()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    z = np.append(solution.col_value, -unit * np.array(solution.row_dual))
    return z, solver.getInfo().simplex_iteration_count


def _piqp(program: Program, settings: dict[str, float]) -> Candidate:
    import piqp

    equal, unit, rows = program.equality, _cost_unit(program), program.rows
    dense = program.sparse_matrix.nnz > len(program.offset) ** 2 / 4
    solver: Any = piqp.DenseSolver() if dense else piqp.SparseSolver()

    def handed(matrix: Any) -> Any:
        return matrix.toarray(order="F") if dense else scipy.sparse.csc_matrix(matrix)

    for name, value in (_ACCURATE | settings).items():
        setattr(solver.settings, name, value)
    given: dict[str, Any] = {}
    if equal.any():
        given |= {"A": handed(rows if equal.all() else rows[equal]), "b": program.bound[equal]}
    if not equal.all():
        given |= {"G": handed(rows[~equal] if equal.any() else rows), "h_u": program.bound[~equal]}
    cost = handed(program.sparse_matrix / unit), program.offset / unit
    solver.setup(*cost, x_l=program.lower, x_u=program.upper, **given)
    solver.solve()
    multipliers = np.zeros(len(equal))
    multipliers[equal], multipliers[~equal] = solver.result.y, solver.result.z_u
    return np.append(solver.result.x, unit * multipliers), solver.result.info.iter


def _polished(program: Program, z: np.ndarray) -> Iterator[np.ndarray]:
    """Active-set steps near a solution: guess which bounds hold, solve for the rest, and repeat."""
    conditions, constants, (lower, upper) = program.conditions, program.constants, program.limits
    for _ in range(_POLISHES):
        wished = z - (conditions @ z + constants)
        if (
            not abs(z - wished.clip(lower, upper)).max()
            <= 1e-4 * abs(z[: len(program.offset)]).max()
        ):
            return
        free = (lower < wished) & (wished < upper)
        z = np.where(free, z, wished.clip(lower, upper))
        if free.any():
            face = Factors(conditions[free][:, free], damped=True)
            z[free] -= face.solve((conditions @ z + constants)[free])
        yield z
