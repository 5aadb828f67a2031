"""The papers' experiments. Each is a function that draws its picture and returns `Findings`."""
