# For real engines. On a busy machine tokcal rightly refuses some runs, and repeats them.
name: patient
version: 1
retries: 20
