"""Guard an LCEL chain on an API model. Needs langchain-openai and OPENAI_API_KEY."""

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_openai import ChatOpenAI

from guardrail_langchain import guard, short_answer_prompt

documents = [Document("The river that flows through Bonn is the Rhine.")]
retriever = RunnableLambda(lambda question: [doc for doc in documents if "Bonn" in question])  # yours goes here


def join(found):
    return "\n\n".join(doc.page_content for doc in found)


llm = ChatOpenAI(model="gpt-4o-mini", temperature=0)
chain = (
    {"context": retriever | join, "question": RunnablePassthrough()} | short_answer_prompt() | llm | StrOutputParser()
)

safe = guard(chain, llm=llm)

print(safe.invoke("Which river flows through Bonn?"))
print(safe.invoke("Which river flows through Ulm?"))
