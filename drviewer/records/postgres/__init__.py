"""What is particular to PostgreSQL, on which a clinic's computers share their records."""
