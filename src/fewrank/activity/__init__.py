"""What users do with a live search: the queries that they ask and the grades that they give."""
