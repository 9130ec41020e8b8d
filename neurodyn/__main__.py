from neurodyn.cli import main

main()
