"""The language models that can answer a prompt: one behind an endpoint, or a local one."""

import math
from functools import cached_property
from typing import Any, Protocol

from fewrank.errors import ModelError
from fewrank.judge.answers import Reply
from fewrank.judge.prompt import Prompt, as_text
from fewrank.models.hub import load_transformer

_LONGEST_PROMPT = 4096
# Some servers give no more than five alternatives.
_ALTERNATIVES = 5
# After this many replies in a row without probabilities, they are no longer asked for.
_MISSES = 3
_PASSING = {
    400: "refused calls", 408: "time-outs", 409: "refused calls", 413: "refused calls",
    422: "refused calls", 429: "rate limits",
}  # fmt: skip


class NoAnswer(Exception):
    """A call that failed, but after which others may succeed."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(kind)
        self.kind, self.detail = kind, detail


class LanguageModel(Protocol):
    name: str
    reasons: bool

    def __call__(self, prompt: Prompt) -> Reply: ...


class EndpointModel:
    """Gives probabilities where the server offers them, and otherwise, or if it `reasons`, text."""

    def __init__(self, url: str, model: str, *, reasons: bool = False) -> None:
        from fewrank.models.endpoint import endpoint_client

        self.name, self._model, self._client = f"{model} at {url}", model, endpoint_client(url)
        self.reasons = reasons
        self._refused = set[str]()
        self._misses = 0

    def __call__(self, prompt: Prompt) -> Reply:
        import openai

        try:
            return self._probabilities(prompt) or self._text(prompt)
        except openai.APITimeoutError as error:
            raise NoAnswer("time-outs") from error
        except openai.APIStatusError as error:
            status = error.status_code
            said = f"it answered {status}: {self._reason(error)}"
            if kind := _PASSING.get(status, "server errors" if status >= 500 else None):
                raise NoAnswer(kind, said) from error
            raise ModelError(
                f"{self.name} cannot be used, as {said}. "
                "Check judge.model and FEWRANK_ENDPOINT_KEY."
            ) from error
        except openai.APIConnectionError as error:
            raise ModelError(f"Cannot reach {self.name}. Check judge.endpoint.") from error
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise NoAnswer("unparsable answers") from error

    def _probabilities(self, prompt: Prompt) -> list[float] | None:
        # A grade of two digits may not be one token.
        if self.reasons or self._misses >= _MISSES or prompt.top_grade > 9:
            return None
        choice = self._complete(
            prompt.messages(reasons=False),
            temperature=0,
            # Some tokenizers write a space before a digit.
            max_tokens=2,
            logprobs=True,
            top_logprobs=max(_ALTERNATIVES, prompt.top_grade + 1),
        )
        found = _grade_probabilities(choice, prompt.top_grade)
        self._misses = 0 if found else self._misses + 1
        return found

    def _text(self, prompt: Prompt) -> str:
        chat, form = prompt.messages(reasons=True), _answer_format(prompt.top_grade)
        return self._complete(chat, temperature=0, response_format=form).message.content or ""

    def _complete(self, chat: list[Any], **settings: Any) -> Any:
        """Models differ in the settings that they take, and say so only by refusing one."""
        import openai

        refused = set(self._refused)
        while True:
            sent = {name: value for name, value in settings.items() if name not in refused}
            try:
                reply = self._client.chat.completions.create(
                    model=self._model, messages=chat, **sent
                )
            except openai.APIStatusError as error:
                named = {name for name in sent if name in str(error)}
                # Probabilities can be forbidden, or unimplemented, under any status.
                if not sent or (error.status_code not in (400, 422) and "logprobs" not in named):
                    raise
                if "logprobs" in named:
                    named.add("top_logprobs")
                refused |= named or {[*sent][-1]}
            else:
                self._refused = refused
                return reply.choices[0]

    def _reason(self, error: Any) -> str:
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        reason, key = " ".join(str(body).split()), self._client.api_key
        return (reason if key == "none" else reason.replace(key, "KEY"))[:300]


def _grade_probabilities(choice: Any, top_grade: int) -> list[float] | None:
    """None unless the reply begins with a grade: a model may think first, or write a sentence."""
    grades = [*map(str, range(top_grade + 1))]
    tokens = getattr(choice.logprobs, "content", None) or []
    first = next((each for each in tokens if each.token.strip()), None)
    if first is None or first.token.strip() not in grades:
        return None
    offered = [(x.token.strip(), math.exp(x.logprob)) for x in first.top_logprobs or []]
    found = [sum(share for token, share in offered if token == grade) for grade in grades]
    return found if sum(found) > 0 else None


def _answer_format(top_grade: int) -> dict[str, object]:
    grade = {"type": "integer", "enum": [*range(top_grade + 1)]}
    schema = {
        "type": "object",
        "properties": {"reasoning": {"type": "string"}, "grade": grade},
        "required": ["reasoning", "grade"],
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "grade", "strict": True, "schema": schema},
    }


class LocalModel:
    """Gives the probability of each grade, so its answer always parses."""

    reasons = False

    def __init__(self, source: str) -> None:
        self.name = source
        self._read: tuple[list[int], Any] = [], None

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers as hub

        two_sided = load_transformer(hub.AutoConfig, self.name).is_encoder_decoder
        kind = hub.AutoModelForSeq2SeqLM if two_sided else hub.AutoModelForCausalLM
        model = load_transformer(kind, self.name, dtype="float32")
        return load_transformer(hub.AutoTokenizer, self.name), model

    def __call__(self, prompt: Prompt) -> list[float]:
        import torch

        tokenizer, model = self._loaded
        chat = prompt.messages(reasons=False)
        for message in chat:
            for special in tokenizer.all_special_tokens:
                message["content"] = message["content"].replace(special, " ")
        text = (
            tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
            if tokenizer.chat_template
            else as_text(chat)
        )
        # A chat template writes the start token itself.
        ids = tokenizer(text, add_special_tokens=not tokenizer.chat_template, verbose=False)[
            "input_ids"
        ]
        if len(ids) > getattr(model.config, "max_position_embeddings", _LONGEST_PROMPT):
            raise NoAnswer("prompts that were too long")
        scale = [*map(str, range(prompt.top_grade + 1))]
        grades = tokenizer(scale, add_special_tokens=False)["input_ids"]
        # A grade can take several tokens. Those that begin alike share a pass.
        beginnings = {tuple(grade[:-1]) for grade in grades}
        with torch.inference_mode():
            chances = {start: self._next_tokens(ids, list(start)) for start in beginnings}
        totals = [chances[tuple(x[:-1])][range(len(x)), x].sum() for x in grades]
        return torch.stack(totals).double().softmax(dim=0).tolist()

    def _next_tokens(self, prompt: list[int], start: list[int]) -> Any:
        """Log probabilities after the prompt, and after each token of the answer's `start`."""
        import torch

        model = self._loaded[1]
        if model.config.is_encoder_decoder:
            if self._read[0] != prompt:
                self._read = prompt, model.get_encoder()(torch.tensor([prompt]))
            answer = torch.tensor([[model.config.decoder_start_token_id, *start]])
            output = model(encoder_outputs=self._read[1], decoder_input_ids=answer)
        else:
            output = model(torch.tensor([prompt + start]))
        return output.logits[0, -1 - len(start) :].log_softmax(dim=1)


def language_model(name: str, endpoint: str | None, *, reasons: bool = False) -> LanguageModel:
    return EndpointModel(endpoint, name, reasons=reasons) if endpoint else LocalModel(name)
