"""The demo's retriever: TF-IDF over the paragraphs of a folder of text files."""

import re
import textwrap
from pathlib import Path
from typing import Any, Self

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from sklearn.feature_extraction.text import TfidfVectorizer

from guardrail.errors import UsageError
from guardrail.text.words import words

_MAX_BYTES = 50 * 2**20
_PASSAGE_CHARACTERS = 1000
_PASSAGES = 2


class FolderRetriever(BaseRetriever):
    passages: list[Document]
    vectoriser: Any
    index: Any

    @classmethod
    def of(cls, folder: Path) -> Self:
        passages = _read(folder)
        vectoriser = TfidfVectorizer(analyzer=words, sublinear_tf=True)
        index = vectoriser.fit_transform(passage.page_content for passage in passages)
        return cls(passages=passages, vectoriser=vectoriser, index=index)

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        scores = (self.index @ self.vectoriser.transform([query]).T).toarray().ravel()
        return [self.passages[best] for best in (-scores).argsort(kind="stable")[:_PASSAGES] if scores[best] > 0]


def _read(folder: Path) -> list[Document]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".txt", ".md") and path.is_file())
    files = [path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    if sum(path.stat().st_size for path in files) > _MAX_BYTES:
        raise UsageError(f"The documents in {folder} are over the demo's limit of 50 MiB.")
    passages = []
    for path in files:
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeError:
            raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        for paragraph in re.split(r"\n\s*\n", text):
            for piece in textwrap.wrap(" ".join(paragraph.split()), _PASSAGE_CHARACTERS):
                passages.append(Document(piece, metadata={"source": path.name}))
    if not any(words(passage.page_content) for passage in passages):
        raise UsageError(f"Found no text in {folder}: give a folder with .txt or .md files.")
    return passages
