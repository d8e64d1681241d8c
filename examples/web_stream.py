"""Stream an answer at once, and its verdict after it. Needs fastapi, uvicorn, langchain-openai and OPENAI_API_KEY.

Start it with `uvicorn web_stream:app`, and open /ask?question=Which+river+flows+through+Bonn
"""

import json

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI

from guardrail_langchain import guard


def retrieve(question):
    return "The river that flows through Bonn is the Rhine."  # yours goes here


llm = ChatOpenAI(model="gpt-4o-mini", temperature=0)
prompt = ChatPromptTemplate.from_template("Answer from this context:\n{context}\n\nQuestion: {question}")
chain = {"context": retrieve, "question": RunnablePassthrough()} | prompt | llm | StrOutputParser()
safe = guard(chain, llm=llm, on_uncertain="flag", include_verdict=True)
app = FastAPI()


@app.get("/ask")
def ask(question: str):
    async def events():
        async for chunk in safe.astream(question):
            if "verdict" in chunk:
                yield f"event: verdict\ndata: {chunk['verdict'].model_dump_json(include={'action', 'risk'})}\n\n"
            elif chunk["output"]:
                yield f"data: {json.dumps(chunk['output'])}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
