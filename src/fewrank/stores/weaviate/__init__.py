"""The store on a Weaviate server. No other package imports its client."""
