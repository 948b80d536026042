from textkin.cli import main

main(prog_name="textkin")
