"""`python -m nashflow`."""

from nashflow.cli import main

if __name__ == "__main__":
    main()
