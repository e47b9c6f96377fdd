from konomi.cli import main

main()
