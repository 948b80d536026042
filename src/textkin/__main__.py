from textkin.cli import run

run()
