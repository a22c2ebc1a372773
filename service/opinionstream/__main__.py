from opinionstream.cli import main

main()
