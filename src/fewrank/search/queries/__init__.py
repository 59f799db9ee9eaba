"""How a query is read: its operators, its misspelt words and their synonyms."""
