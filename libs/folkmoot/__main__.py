from folkmoot.cli import main

if __name__ == "__main__":  # The console's processes import this again.
    main()
