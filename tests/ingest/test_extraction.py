"""What is taken out of each kind of document file."""

import re
import zipfile

import pytest
from made_files import rewritten, write_pdf, write_word

from fewrank.ingest.extraction import pdf, word
from fewrank.ingest.extraction.extracted import Extracted
from fewrank.ingest.extraction.hyphens import rejoined
from fewrank.ingest.extraction.worker import extract

LONG = "The landlord may not charge the deposit with fair wear and tear of the carpets. " * 4


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("count", [2, 3, 7])
@pytest.mark.parametrize("footer", ["Page {} of 7", "- {} -", "Privileged", "{} | Page"])
def test_a_pdf_keeps_its_pages_and_loses_what_runs_through_them(tmp_path, count, footer):
    pages = [
        f"On {animal}.\n{LONG.replace('carpets', animal)}"
        for animal in ["ant", "bee", "cat", "dog", "eel", "fox", "gnu"]
    ]
    found = extract(write_pdf(tmp_path / "a.pdf", pages[:count], "Lease", "Smith v Jones", footer))
    text = "".join(page.strip() + "\f" for page in pages[:count])
    assert found == Extracted(text, "Lease", "2021-03-04")


def test_lines_that_recur_in_the_body_or_make_up_the_whole_pdf_stay(tmp_path):
    pages = [f"{x}\n\n\n\n\n\nSigned as a deed." for x in ("Rent", "Term", "Use")]
    assert extract(write_pdf(tmp_path / "a.pdf", pages)).text.count("Signed") == 3
    assert extract(write_pdf(tmp_path / "b.pdf", ["Void"] * 3)).text == "Void\f" * 3


def test_a_reference_that_counts_up_in_the_margin_stays(tmp_path):
    found = extract(write_pdf(tmp_path / "a.pdf", ["Rent", "Term"], "", "Invoice 100{}", "ABC00{}"))
    assert found.text.split("\f")[1].split() == ["Invoice", "1002", "ABC002", "Term"]


def test_a_word_that_a_line_or_a_page_splits_is_whole(tmp_path):
    pages = ["A dehumidi-\nfier and a third-\nparty harpsi-", "chord were sold."]
    found = extract(write_pdf(tmp_path / "a.pdf", pages, footer="{}"))
    assert found.text == "A dehumidifier and a third-party harpsichord\fwere sold.\f"


@pytest.mark.parametrize(
    ("split", "whole"),
    [
        ("a land-\nlord's non-\ndisclosure", "a landlord's non-disclosure"),
        ("KX-\n200 and 1990-\n1995, Anglo-\nSaxon", "KX-200 and 1990-1995, Anglo-Saxon"),
        ("pre-\nand post-sale", "pre-\nand post-sale"),
        ("co-op, co-\nop", "co-op, co-op"),
        ("a lici-\ntação\nx poly\xad\nmer", "a licitação\nx polymer"),
        ("as follows-\n\nfirst", "as follows-\n\nfirst"),
    ],
)
def test_a_hyphen_of_the_words_own_stays(split, whole):
    assert rejoined(split) == whole


def test_blank_and_scanned_pages_keep_the_numbers_of_the_others(tmp_path):
    found = extract(write_pdf(tmp_path / "a.pdf", ["", None, "Rent"], "Microsoft Word - a.doc"))
    assert (found.text, found.title) == ("\f\fRent\f", "")
    assert found.notes == ["1 of its 3 pages are pictures with no text"]


def test_a_pdf_that_only_forbids_editing_is_read(tmp_path):
    assert extract(write_pdf(tmp_path / "a.pdf", ["Rent"], owner_password="x")).text == "Rent\f"


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_a_word_file_is_read_with_its_tables_and_its_changes_accepted(tmp_path):
    cells = "".join(f"<w:tc><w:p>{run(x)}</w:p></w:tc>" for x in ("Rent", "£900"))
    body = (
        f"<w:p>{run('Due in ')}<w:del><w:r><w:delText>ten</w:delText></w:r></w:del>"
        f"<w:moveFrom>{run('moved')}</w:moveFrom><w:ins>{run('thirty')}</w:ins>"
        f"<w:hyperlink>{run(' days')}</w:hyperlink></w:p><w:tbl><w:tr>{cells}</w:tr></w:tbl>"
        f"<w:sdt><w:sdtContent><w:p>{run('Signed')}</w:p></w:sdtContent></w:sdt>"
    )
    found = extract(write_word(tmp_path / "a.docx", ["First", ""], "Lease", body))
    assert found == Extracted(
        "First\nDue in thirty days\nRent | £900\nSigned", "Lease", "2021-03-04"
    )


def test_footnotes_are_kept_and_a_text_box_is_read_once(tmp_path):
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    body = (
        f"<w:p>{run('Rent')}<w:r><mc:AlternateContent "
        'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
        f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r></w:p>"
    )
    path = write_word(tmp_path / "a.docx", [], "", body, footnotes=f"<w:p>{run('Ibid.')}</w:p>")
    assert extract(path).text == "Rent\nBoxed\nIbid."


def test_strict_open_xml_reads_as_the_usual_kind(tmp_path):
    usual = re.compile(rb"schemas.openxmlformats.org/(wordprocessingml|officeDocument)/2006/")
    path = write_word(tmp_path / "a.docx", ["Rent"], "Lease")
    rewritten(path, lambda content: usual.sub(rb"purl.oclc.org/ooxml/\1/", content))
    assert extract(path) == Extracted("Rent", "Lease", "2021-03-04")


def test_clauses_have_the_numbers_that_word_shows(tmp_path):
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (style, text) in enumerate(
            [
                ("decimal", "%1."),
                ("decimal", "%1.%2"),
                ("lowerLetter", "(%3)"),
                ("upperRoman", "%4"),
            ]
        )
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{key}"><w:abstractNumId w:val="90"/>{more}</w:num>'
        for key, more in ((91, ""), (92, again))
    )
    places = [(91, at) for at in (0, 1, 1, 2, 2, 3, 3, 3, 3, 0, 1)] + [(92, 0), (92, 0)]
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{at}"/><w:numId w:val="{key}"/></w:numPr></w:pPr>'
        f"{run('x')}</w:p>"
        for key, at in places
    )
    body += "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{x}"/></w:pPr>{run("x")}</w:p>'
        for x in ("ListNumber", "ListBullet")
    )
    text = extract(write_word(tmp_path / "a.docx", [], "", body, numbering)).text
    assert text.replace(" x\n", " ") == "1. 1.1 1.2 (a) (b) I II III IV 2. 2.1 7. 8. 1. x"


PAGE = """<?xml version="1.0" encoding="utf-8"?><html><head><title>Smith &amp; Jones</title>
<meta name="DC.date" content="2020-05-06"><style>p {color: red}</style></head><body>
<nav>Home</nav><div class="top-menu"><a href="/">News</a> | <a href="/a">About</a></div>
<header><h1>The <b>judg</b>ment</h1></header><script>track()</script><!-- unseen -->
<p style="display: none">Unseen</p><ol start="12"><li><p>Sent to
G&ouml;ttingen.</p><li>See <a href="/s">s. 21</a>.</ol>
<table><tr><th>Rent<td><p>£900</p></td></tr><tr><td>Term</td><td>A year</td></tr></table>
<footer>Cookies</footer></body></html>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_html_is_read_as_it_is_shown_without_its_navigation(tmp_path, encoding):
    text = "The judgment\n12. Sent to Göttingen.\n13. See s. 21.\nRent | £900\nTerm | A year"
    found = extract(written(tmp_path / "a.HTM", PAGE.encode(encoding)))
    assert found == Extracted(text, "Smith & Jones", "2020-05-06")


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.txt"])
def test_a_split_word_is_rejoined_in_any_format(tmp_path, name):
    assert extract(written(tmp_path / name, "A dehumidi-\r\nfier.")).text == "A dehumidifier."


def test_html_needs_no_body_tag(tmp_path):
    found = extract(written(tmp_path / "a.html", "<title>Lease</title><main>Rent</main>"))
    assert found == Extracted("Rent", "Lease")


def test_deeply_nested_html_loses_nothing(tmp_path):
    assert extract(written(tmp_path / "a.html", "<div>a" * 1000 + "<p>end")).text.endswith("end")


def test_markdown_is_read_without_its_marks(tmp_path):
    body = "# Advice\r\n\r\nIt is *not* [due](http://x.example).\r\n\r\na | b\r\n--|--\r\n1 | 2\r\n"
    text = "Advice\nIt is not due.\na | b\n1 | 2"
    assert extract(written(tmp_path / "a.md", body)) == Extracted(text, "Advice")
    front = "---\ntitle: Rent\ndate: 2020-01-02\n---\n"
    assert extract(written(tmp_path / "b.md", front + body)) == Extracted(
        text, "Rent", "2020-01-02"
    )


def zipped(path, size):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("word/document.xml", b" " * size)
    return path


def cut_short(path):
    return written(path, path.read_bytes()[:700])


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda at: write_pdf(at / "a.pdf", [None]), "scanned"),
        (lambda at: write_pdf(at / "a.pdf", [None] * 3, footer="ABC00{}"), "scanned"),
        (lambda at: write_pdf(at / "a.pdf", ["Rent"], password="x"), "encrypted"),
        (lambda at: write_pdf(at / "a.pdf", ["Rent"] * 6), "over 5 pages"),
        (lambda at: cut_short(write_pdf(at / "a.pdf", ["Rent"])), "damaged"),
        (lambda at: cut_short(write_word(at / "a.docx", ["Rent"])), "damaged"),
        (lambda at: written(at / "a.docx", bytes.fromhex("d0cf11e0a1b11ae1")), "encrypted"),
        (lambda at: zipped(at / "a.docx", 2_000_001), "over 2,000,000 bytes unpacked"),
        (lambda at: zipped(at / "a.docx", 10), "damaged"),
        (lambda at: written(at / "a.txt", "a\0\0b"), "not text"),
        (lambda at: written(at / "a.txt", " \n"), "no text"),
        (lambda at: written(at / "a.html", "<div>a" * 9000), "deeply nested"),
        (lambda at: written(at / "a.html", "<script>a()</script>"), "no text"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, monkeypatch, make, reason):
    monkeypatch.setattr(pdf, "MAX_PAGES", 5)
    monkeypatch.setattr(word, "MAX_UNPACKED_BYTES", 2_000_000)
    found = extract(make(tmp_path))
    assert reason in found.fault and not found.text
