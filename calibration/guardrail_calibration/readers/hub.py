"""Public data sets by name, from the Hugging Face hub."""

from pathlib import Path

from guardrail.errors import UsageError

# The hub keeps a Parquet copy of each data set on this branch, in a folder for each configuration and split.
_REVISION = "refs/convert/parquet"
NAMES = {
    "squad": ("rajpurkar/squad", "plain_text/validation"),
    "squad_v2": ("rajpurkar/squad_v2", "squad_v2/validation"),
    "hotpotqa": ("hotpotqa/hotpot_qa", "distractor/validation"),
    "qasper": ("allenai/qasper", "qasper/validation"),
    "narrativeqa": ("deepmind/narrativeqa", "default/validation"),
    "ragtruth": ("wandb/RAGTruth-processed", "default/test"),  # its authors publish on GitHub only
}


def download(name: str) -> list[Path]:
    from huggingface_hub import snapshot_download

    repository, folder = NAMES[name]
    try:
        root = snapshot_download(repository, repo_type="dataset", revision=_REVISION, allow_patterns=f"{folder}/*")
    except Exception as error:
        raise UsageError(
            f"Cannot get {repository} from the Hugging Face hub ({type(error).__name__}). Give a file's path instead."
        ) from error
    return sorted(Path(root, folder).glob("*.parquet"))
