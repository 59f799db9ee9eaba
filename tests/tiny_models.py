"""Small random models of each published kind, saved as their makers would save them."""

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.base.modules import Dense, Normalize, Router, Transformer
from sentence_transformers.cross_encoder.modules import LogitScore
from sentence_transformers.sentence_transformer.modules import LayerNorm, Pooling, StaticEmbedding
from support import TEXTS
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

WIDTH, MAX_TOKENS = 32, 160
SPECIAL = ["<pad>", "<s>", "</s>", "<turn>"]
PAIR_CHAT = (
    "{% for each in messages %}<turn>{{ each.role }}: {{ each.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>Relevant?{% endif %}"
)
PLAIN_CHAT = (
    "{% for each in messages if each.role in ('system', 'user') %}"
    "<turn>{{ each.content }}</s>{% endfor %}"
)
_DECODER = {"num_key_value_heads": 2, "head_dim": 8}
# Windows are far shorter than the texts, and follow a global layer.
_OWN_SETTINGS = {
    "modernbert": {"num_hidden_layers": 3, "local_attention": 8, "attention_bias": True},
    "qwen3": _DECODER,
    "gemma3_text": _DECODER
    | {
        "sliding_window": 8,
        "layer_types": ["full_attention", "sliding_attention"],
        "use_bidirectional_attention": True,
    },
}


def byte_pairs(size=400):
    """Like most current tokenizers, it joins a word to the space before it."""
    backend, splitter = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.pre_tokenizer = splitter
    options = {"special_tokens": SPECIAL, "initial_alphabet": splitter.alphabet()}
    trainer = trainers.BpeTrainer(vocab_size=size, show_progress=False, **options)
    backend.train_from_iterator(TEXTS + ["yes", "no"] * 9, trainer)
    backend.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 1), ("</s>", 2)]
    )
    return backend


def checkpoint(folder, family, kind=AutoModel, chat=None, **settings):
    """A plain transformers folder."""
    sizes = {"hidden_size": WIDTH, "intermediate_size": 64, "num_attention_heads": 4}
    sizes |= {"num_hidden_layers": 2, "vocab_size": 400, "initializer_range": 0.2}
    sizes |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "type_vocab_size": 2}
    sizes |= {"cls_token_id": 1, "sep_token_id": 2}
    torch.manual_seed(0)
    model = kind.from_config(
        AutoConfig.for_model(family, **sizes | _OWN_SETTINGS.get(family, {}) | settings)
    )
    # Fresh weights leave biases at zero and some layers nearly idle, which would hide a fault.
    for weights in model.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    model.save_pretrained(folder)
    names = ["input_ids", "attention_mask", *["token_type_ids"] * (family == "bert")]
    PreTrainedTokenizerFast(
        tokenizer_object=byte_pairs(),
        pad_token="<pad>",
        model_max_length=MAX_TOKENS,
        model_input_names=names,
        chat_template=chat,
    ).save_pretrained(folder)
    return str(folder)


def pooled(folder, family="bert", mode="mean", chat=None, include_prompt=True, **options):
    body = Transformer(checkpoint(folder / "body", family, chat=chat), **options)
    return [body, Pooling(WIDTH, mode, include_prompt)]


def static():
    torch.manual_seed(0)
    return StaticEmbedding(byte_pairs(300), embedding_dim=WIDTH)


def encoder(folder, modules, **options):
    model = SentenceTransformer(modules=modules, device="cpu", **options)
    model.save(str(folder), create_model_card=False)
    return str(folder)


def reranker(folder, modules, **options):
    model = CrossEncoder(modules=modules, device="cpu", **options)
    model.save(str(folder), create_model_card=False)
    return str(folder)


def classifier(folder, family, **settings):
    settings = {"num_labels": 1} | settings
    return checkpoint(folder, family, AutoModelForSequenceClassification, **settings)


def language_model(folder, chat):
    return checkpoint(folder, "qwen3", AutoModelForCausalLM, chat)


def _instructed(folder):
    body = Transformer(
        language_model(folder / "body", PAIR_CHAT),
        transformer_task="text-generation",
        processing_kwargs={"chat_template": {"add_generation_prompt": True}},
    )
    return reranker(folder, [body, LogitScore(70, 80)], **_INSTRUCTION)


def _pooled_and_dense(folder):
    score = Dense(WIDTH, 1, activation_function=None, module_output_name="scores")
    head = [Dense(WIDTH, WIDTH, False, torch.nn.GELU()), LayerNorm(WIDTH), score]
    return reranker(folder, [*pooled(folder, "modernbert", "cls"), *head])


def _prompted_classifier(folder):
    body = Transformer(classifier(folder / "b", "bert"), transformer_task="sequence-classification")
    return reranker(folder, [body], **_INSTRUCTION)


def _two_heads():
    return Router.for_query_document([Dense(WIDTH, 16)], [Dense(WIDTH, 16)])


_PROMPTS = {"prompts": {"query": "Find: ", "document": "Text: "}}
_INSTRUCTION = {"prompts": {"task": "Is it about law? "}, "default_prompt_name": "task"}
ENCODERS = {
    "bert": lambda at: encoder(at, pooled(at), **_PROMPTS),
    "roberta, first token": lambda at: encoder(at, pooled(at, "roberta", "cls")),
    "modernbert, mean": lambda at: encoder(at, pooled(at, "modernbert")),
    "modernbert, first token": lambda at: encoder(
        at, pooled(at, "modernbert", "cls", include_prompt=False)
    ),
    "gemma, with a window": lambda at: encoder(at, [*pooled(at, "gemma3_text"), Dense(WIDTH, 16)]),
    "qwen, in a chat": lambda at: encoder(
        at, pooled(at, "qwen3", "lasttoken", PLAIN_CHAT), **_PROMPTS
    ),
    "special token in a prompt": lambda at: encoder(at, pooled(at), prompts={"query": "<turn>"}),
    "short queries": lambda at: encoder(at, pooled(at, query_length=40)),
    "truncated vectors": lambda at: encoder(at, pooled(at), truncate_dim=8),
    "dot product of unit vectors": lambda at: encoder(
        at, [*pooled(at), Normalize()], similarity_fn_name="dot"
    ),
    "static": lambda at: encoder(at, [static()], **_PROMPTS),
    "static queries": lambda at: encoder(at, [Router.for_query_document([static()], pooled(at))]),
    "a head for each role": lambda at: encoder(at, [*pooled(at), _two_heads()]),
}
RERANKERS = {
    "bert, with a prompt": _prompted_classifier,
    "xlm-roberta": lambda at: classifier(at, "xlm-roberta"),
    "distilbert": lambda at: classifier(at, "distilbert", hidden_dim=64),
    "modernbert, first token": lambda at: classifier(at, "modernbert", classifier_pooling="cls"),
    "modernbert, mean": lambda at: classifier(at, "modernbert", classifier_pooling="mean"),
    "pooling and dense": _pooled_and_dense,
    "qwen with a head": lambda at: classifier(at, "qwen3", chat=PAIR_CHAT),
    "yes or no": lambda at: language_model(at, PAIR_CHAT),
    "yes or no, instructed": _instructed,
}
