"""The colours of series, in figures and pages alike. They suit colour-blind readers."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4e9c", "#555d66")
