"""`python -m evocore_cli`."""

from evocore_cli import main

if __name__ == "__main__":
    main()
