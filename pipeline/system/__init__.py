"""Small pieces between the program and its process: files, the terminal, signals and the garbage collector."""
