"""Text and numbers in columns, and the tools for the compiled code that works on them."""
