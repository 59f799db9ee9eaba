"""Works out what a pretrained model expects around a text: its prompts and its templates."""

import re
from pathlib import Path
from typing import Any

from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding

from fewrank.errors import ModelError
from fewrank.models.tokenizer import SLOTS, Task

_INSTRUCTION = "Given a web search query, retrieve relevant passages that answer the query"
# These were trained with prompts that their published configurations omit.
_OMITTED = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"(multilingual-e5-large|e5-mistral-7b)-instruct": (f"Instruct: {_INSTRUCTION}\nQuery: ", ""),
}


def encoder_prompts(
    model: SentenceTransformer, source: str, given: dict[str, str]
) -> dict[str, str]:
    """A prompt for each role: the one `given`, or else the model's own."""
    named = {name: prompt for name, prompt in model.prompts.items() if prompt}
    default = named.get(model.default_prompt_name or "", "")
    document = next((named[key] for key in ("document", "passage", "corpus") if key in named), "")
    own, name = (named.get("query", default), document or default), Path(source).name.lower()
    if not any(own):
        own = next((both for key, both in _OMITTED.items() if re.fullmatch(key, name)), own)
    if not any(own) and not given and "e5" in re.split(r"[-_.]", name):
        raise ModelError(
            f"{source} is named after E5, whose models need prompts, but it declares none. Set "
            'models.query_prompt and models.document_prompt as its makers advise, or to "".'
        )
    return {"query": own[0], "document": own[1]} | given


def reranker_prompts(model: CrossEncoder) -> dict[str, str]:
    prompt = model.prompts.get(model.default_prompt_name or "")
    return {"pair": prompt} if prompt else {}


def template(reader: Any, task: Task, prompt: str) -> str | None:
    """The whole input, for a first module that does not just add its tokenizer's special tokens."""
    if isinstance(reader, StaticEmbedding):
        return prompt + SLOTS[0]
    if "message" not in reader.modality_config:
        return None
    formatter = reader.input_formatter
    _, inputs = formatter.batch_to_message(
        "text", {"text": [SLOTS if task == "pair" else SLOTS[0]]}
    )
    chats = inputs["message"]
    [chat] = formatter.prepend_prompt_to_messages(chats, prompt) if prompt else chats
    options = {"task": task} if task != "pair" else {}
    options |= reader.processing_kwargs.get("chat_template", {})
    return str(reader.processor.apply_chat_template(chat, **options | {"tokenize": False}))
