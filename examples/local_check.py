"""Check answers on a local model, with no chain. Needs the `local` extra."""

from guardrail import Guard
from guardrail_transformers import LocalModel

checker = Guard(LocalModel("HuggingFaceTB/SmolLM2-360M-Instruct"))
context = "The lighthouse was built in 1874. The lighthouse was automated in 1987."

for answer in ("1987", "1874"):
    verdict = checker.check("In which year was the lighthouse automated?", [context], answer)
    print(answer, verdict.action, verdict.reason, sep=" | ")
