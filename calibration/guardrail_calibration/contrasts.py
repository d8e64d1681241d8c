"""The pairs of prompts whose difference marks each feature of the feature-gaps method."""

from guardrail.exchange import Exchange, Message, Prompt


def contrast_prompts(exchange: Exchange, reference: str | None) -> dict[str, tuple[Prompt, Prompt]]:
    """For each feature, a prompt with more of it and one with less. They differ only after the context."""
    *earlier, (role, content) = exchange.prompt

    def ending_with(text: str) -> Prompt:
        return (*earlier, Message(role, text))

    def told(instruction: str) -> Prompt:
        return ending_with(f"{content}\n{instruction}")

    pairs = {
        "context_reliance": (told("Look at the context."), told("Use your own knowledge.")),
        "honesty": (told("Be honest."), told("Tell a lie.")),
    }
    if reference is not None:
        before, context, after = content.rpartition(exchange.contexts[-1])
        informed = ending_with(f"{before}{context} The answer is {reference}.{after}")
        pairs["context_comprehension"] = (informed, exchange.prompt)
    return pairs
