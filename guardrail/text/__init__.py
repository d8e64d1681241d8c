"""Reading replies with no model: their words, facts and citations, and whether they answer at all."""
