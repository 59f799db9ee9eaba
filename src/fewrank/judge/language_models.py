"""The language models that can answer a prompt: one behind an endpoint, or a local one."""

from functools import cached_property
from typing import Any, Protocol

from fewrank.errors import ModelError


class NoAnswer(Exception):
    """A call that failed, but after which others may succeed. The message names its kind."""


class LanguageModel(Protocol):
    name: str
    reasons: bool

    def __call__(self, prompt: str, top_grade: int) -> str: ...


class EndpointModel:
    reasons = True

    def __init__(self, url: str, model: str) -> None:
        from fewrank.models.endpoint import endpoint_client

        self.name, self._model, self._client = f"{model} at {url}", model, endpoint_client(url)

    def __call__(self, prompt: str, top_grade: int) -> str:
        import openai

        try:
            reply = self._client.chat.completions.create(
                model=self._model, messages=[{"role": "user", "content": prompt}], temperature=0
            )
            return reply.choices[0].message.content or ""
        except openai.APITimeoutError as error:
            raise NoAnswer("time-outs") from error
        except openai.RateLimitError as error:
            raise NoAnswer("rate limits") from error
        except (openai.InternalServerError, openai.BadRequestError) as error:
            raise NoAnswer("refused calls") from error
        except openai.APIStatusError as error:
            raise ModelError(
                f"{self.name} answered {error.status_code}. "
                "Check judge.model and FEWRANK_ENDPOINT_KEY."
            ) from error
        except openai.APIConnectionError as error:
            raise ModelError(f"Cannot reach {self.name}. Check judge.endpoint.") from error
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise NoAnswer("unparsable answers") from error


class LocalModel:
    """Answers with the grade that it finds likeliest, which takes one pass and always parses."""

    reasons = False

    def __init__(self, source: str) -> None:
        self.name = source

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers as hub

        try:
            two_sided = hub.AutoConfig.from_pretrained(self.name).is_encoder_decoder
            kind = hub.AutoModelForSeq2SeqLM if two_sided else hub.AutoModelForCausalLM
            model = kind.from_pretrained(self.name, dtype="float32")
            return hub.AutoTokenizer.from_pretrained(self.name), model
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load the model {self.name}: {error}") from error

    def __call__(self, prompt: str, top_grade: int) -> str:
        import torch

        tokenizer, model = self._loaded
        for special in tokenizer.all_special_tokens:
            prompt = prompt.replace(special, " ")
        if tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}]
            prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        inputs = tokenizer(prompt, return_tensors="pt", verbose=False)
        if inputs["input_ids"].shape[1] > getattr(model.config, "max_position_embeddings", 4096):
            raise NoAnswer("prompts that were too long")
        if model.config.is_encoder_decoder:
            inputs["decoder_input_ids"] = torch.tensor([[model.config.decoder_start_token_id]])
        with torch.inference_mode():
            logits = model(**inputs).logits[0, -1]
        digits = tokenizer([*map(str, range(top_grade + 1))], add_special_tokens=False)
        return str(int(logits[[ids[-1] for ids in digits["input_ids"]]].argmax()))


def language_model(name: str, endpoint: str | None) -> LanguageModel:
    return EndpointModel(endpoint, name) if endpoint else LocalModel(name)
