"""The self-contained HTML report. It imports no Matplotlib, so writing one is quick."""
