from goncho_md.cli import main

main()
