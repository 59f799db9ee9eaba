"""What an OpenAI-compatible server answers."""

import math


def chat(content):
    return 200, {"choices": [{"message": {"content": content}}]}


def tokens(*positions):
    """A reply that writes the first token of each position, which maps tokens to probabilities."""
    offered = [[{"token": k, "logprob": math.log(x)} for k, x in at.items()] for at in positions]
    content = [{**each[0], "top_logprobs": each} for each in offered]
    message = {"content": "".join(each["token"] for each in content)}
    return 200, {"choices": [{"message": message, "logprobs": {"content": content}}]}
