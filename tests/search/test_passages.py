import pytest

from fewrank.records import Document, Passage
from fewrank.search.passages import split_passages


@pytest.mark.parametrize(
    "pieces",
    [
        [f"Finding number {n} concerns the lease. " for n in range(200)],
        [f"word{n} " for n in range(900)],
        [f"法院第{n}条" for n in range(600)],
    ],
    ids=["sentences", "no full stops", "no spaces"],
)
def test_passages_fit_the_encoder_and_cover_the_text(encoder, pieces):
    document = Document("d", "".join(pieces).strip(), {"title": "A long title " * 100})
    [passages] = split_passages([document], encoder.tokenizer)
    lengths = map(len, encoder.tokenizer.bare([passage.content for passage in passages]))
    assert max(lengths) <= encoder.tokenizer.room("document")
    reached = 0
    for passage in passages:
        start = document.text.index(passage.text)
        assert start <= reached < start + len(passage.text)
        reached = start + len(passage.text)
    assert reached == len(document.text)


def test_a_title_is_read_once(encoder):
    documents = [Document("a", text, {"title": "Rent"}) for text in ("It rose.", "Rent rose.")]
    assert split_passages(documents, encoder.tokenizer) == [
        [Passage("It rose.", "Rent")],
        [Passage("Rent rose.")],
    ]
