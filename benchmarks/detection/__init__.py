"""How well the default guard finds wrong answers, and the fitting of the profiles that it ships with."""
