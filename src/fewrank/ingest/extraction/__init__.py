"""Takes the text out of PDF, Word, HTML, Markdown and text files."""
