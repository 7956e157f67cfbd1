from verishape.cli import main

main(prog_name="verishape")
