"""Games, feasible sets and path integrals."""
