"""Methods that look for an equilibrium. None is trusted: the referee judges every answer.

A method is a pure compiled function `(problem, x) -> (x, iterations)` that returns a feasible
point after a bounded amount of work.
"""
