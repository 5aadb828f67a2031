"""Linear programs by HiGHS, and quadratic ones by PIQP. Their word is not taken for it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy

from ._factors import Factors
from ._program import Program

_POLISHES = 4
# PIQP's own regularisation suits degenerate programs, but hides a long chain's weakest directions.
_ACCURATE = {"eps_abs": 1e-10, "eps_rel": 1e-13, "eps_duality_gap_abs": 1e-10}
_BARELY_REGULARISED = {
    "delta_init": 1e-12,
    "rho_init": 1e-10,
    "reg_lower_limit": 1e-16,
    "reg_finetune_lower_limit": 1e-18,
    "max_iter": 120,
}


def optimise(program: Program) -> Iterator[tuple[np.ndarray, int]]:
    """Candidates for the minimum of x' matrix x / 2 + offset' x, with their multipliers."""
    first = _highs if program.is_linear else partial(_piqp, **_BARELY_REGULARISED)
    for library in (first, _piqp):
        if (found := library(program)) is None:
            return
        z, steps = found
        yield z, steps
        for more, polished in enumerate(_polished(program, z), 1):
            yield polished, steps + more


def _cost_unit(program: Program) -> float:
    """The libraries' tolerances are absolute, so they get costs of about 1."""
    sizes = np.append(abs(program.offset), abs(program.sparse_matrix.data))
    return 2.0 ** np.round(np.log2(sizes[sizes > 0]).mean()) if sizes.any() else 1.0


def _highs(program: Program) -> tuple[np.ndarray, int] | None:
    import highspy

    rows, unit = program.rows, _cost_unit(program)
    solver = highspy.Highs()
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


def _piqp(program: Program, **settings: float) -> tuple[np.ndarray, int]:
    import piqp

    equal, unit, rows = program.equality, _cost_unit(program), program.rows
    solver = piqp.SparseSolver()
    for name, value in (_ACCURATE | settings).items():
        setattr(solver.settings, name, value)
    given = {}
    if equal.any():
        given |= {"A": _csc(rows if equal.all() else rows[equal]), "b": program.bound[equal]}
    if not equal.all():
        given |= {"G": _csc(rows[~equal] if equal.any() else rows), "h_u": program.bound[~equal]}
    cost = _csc(program.sparse_matrix / unit), program.offset / unit
    solver.setup(*cost, x_l=program.lower, x_u=program.upper, **given)
    solver.solve()
    multipliers = np.zeros(len(equal))
    multipliers[equal], multipliers[~equal] = solver.result.y, solver.result.z_u
    return np.append(solver.result.x, unit * multipliers), solver.result.info.iter


def _csc(matrix: object) -> object:
    return scipy.sparse.csc_matrix(matrix)


def _polished(program: Program, z: np.ndarray) -> Iterator[np.ndarray]:
    """Active-set steps: guess from `z` which bounds hold, solve for the rest, and guess again."""
    conditions, constants, (lower, upper) = program.conditions, program.constants, program.limits
    for _ in range(_POLISHES):
        if not np.isfinite(z).all():
            return
        wished = z - (conditions @ z + constants)
        free = (lower < wished) & (wished < upper)
        z = np.where(free, z, wished.clip(lower, upper))
        if free.any():
            z[free] -= Factors(conditions[free][:, free]).solve((conditions @ z + constants)[free])
        yield z
