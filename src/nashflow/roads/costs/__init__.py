"""Travel time as a function of flow: one file for each family of formulas."""
