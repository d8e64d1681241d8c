"""Check an answer that you got from the OpenAI SDK yourself. Needs OPENAI_API_KEY."""

from openai import OpenAI

from guardrail import Guard
from guardrail_openai import OpenAIModel

question, contexts = "Which river flows through Bonn?", ["The river that flows through Bonn is the Rhine."]
messages = [{"role": "user", "content": f"{contexts[0]}\n\n{question}"}]
answer = OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message.content

checker = Guard(OpenAIModel("gpt-4o-mini"))  # make it once, and keep it
verdict = checker.check(question, contexts, answer or "")
print("I'm not sure." if verdict.withheld else answer)
