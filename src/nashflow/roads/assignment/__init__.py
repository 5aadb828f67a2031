"""The user equilibrium, by shifting each origin's flow between pairs of segments."""
