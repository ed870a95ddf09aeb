"""`python -m irviz` is the `irviz` command."""

from irviz.cli import main

main()
