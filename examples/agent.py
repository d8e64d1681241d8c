"""Guard an agent. Needs the `agents` extra, langchain-openai and OPENAI_API_KEY."""

from langchain.agents import create_agent

from guardrail_langchain import GuardrailMiddleware


def search(query: str) -> str:
    """Search the atlas."""
    return "The river that flows through Bonn is the Rhine." if "Bonn" in query else ""


agent = create_agent(
    "openai:gpt-4o-mini",
    tools=[search],
    system_prompt="Search before you answer.",
    middleware=[GuardrailMiddleware(skip_when=lambda question: question.lower().strip("!. ") in ("hi", "thanks"))],
)

state = agent.invoke({"messages": [("user", "Which river flows through Bonn?")]})
print(state["messages"][-1].text)
