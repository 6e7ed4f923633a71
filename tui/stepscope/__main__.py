from stepscope.cli import main

main(prog_name="stepscope")
