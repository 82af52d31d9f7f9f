"""General code around a model: it checks and rounds the answers, and fills in the methods that were left out."""
