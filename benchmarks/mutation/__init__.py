"""Plants faults and applies right rewrites, and counts the verdicts of irviz and of Polygraphy."""
