"""Reading and writing the text files and tables that people edit."""
