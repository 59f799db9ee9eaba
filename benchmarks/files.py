"""Times a folder of files: reading it, a refresh after ten change, and each kind of query.

    python benchmarks/files.py DOCUMENTS WORKSPACE [--files 1000]

DOCUMENTS is a table of texts, of which each file gets twelve. WORKSPACE must not exist yet.
`--read-only` stops before anything is encoded.
"""

import argparse
import html
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import docx
from fpdf import FPDF
from timing import seconds

import fewrank
from fewrank.ingest.command_inputs import read_texts
from fewrank.ingest.extraction.cache import extracted_files
from fewrank.ingest.files import list_raw
from fewrank.ingest.unfinished import QUIET_SECONDS
from fewrank.pipeline.create import create_workspace

TEXTS_A_FILE, TEXTS_A_PAGE, CHANGED, QUERIES = 12, 3, 10, 100
SUFFIXES = (".pdf", ".docx", ".pdf", ".html", ".pdf", ".docx", ".md", ".pdf", ".docx", ".txt")


def write(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".pdf":
        pdf = FPDF()
        pdf.set_font("helvetica", size=10)
        for start in range(0, len(texts), TEXTS_A_PAGE):
            pdf.add_page()
            pdf.text(20, 288, f"Page {pdf.page_no()}")
            page = "\n".join(texts[start : start + TEXTS_A_PAGE])
            pdf.multi_cell(0, 5, page.encode("latin-1", "replace").decode("latin-1"))
        pdf.output(str(path))
    elif path.suffix == ".docx":
        document = docx.Document()
        for text in texts:
            document.add_paragraph("".join(x if x.isprintable() else " " for x in text))
        document.save(path)
    elif path.suffix == ".html":
        path.write_text("".join(f"<p>{html.escape(text)}" for text in texts), "utf-8")
    else:
        path.write_text("\n\n".join(texts), "utf-8")


def command(workspace, name):
    time.sleep(QUIET_SECONDS)
    program = Path(sys.executable).with_name("fewrank")
    return seconds(lambda: subprocess.run([program, "-C", workspace.root, name], check=True))[0]


def time_queries(live, texts, ids):
    words = [[x for x in text.split() if x.isalpha()] for text in texts]
    words = [each for each in words if len(each) > 8][:QUERIES]
    plain = [" ".join(each[:6]) for each in words]
    longest = [max(each, key=len) for each in words]
    kinds = {
        "Plain query": lambda n: live.search(plain[n]),
        "With a phrase": lambda n: live.search(f'{plain[n]} "{" ".join(words[n][6:8])}"'),
        "With an excluded word": lambda n: live.search(f"{plain[n]} -{longest[n - 1]}"),
        "With a typo": lambda n: live.search(f"{plain[n]} {longest[n][:3]}q{longest[n][3:]}"),
        "Three passages each": lambda n: live.search(plain[n], passages=3),
        "Sorted": lambda n: live.search(plain[n], sort="date"),
        "Counts": lambda n: live.counts(plain[n]),
        "Like a document": lambda n: live.search(like=ids[n % len(ids)]),
    }
    for name, ask in kinds.items():
        took = median(seconds(ask, n)[0] for n in range(len(plain)))
        print(f"| {name}, median | {1000 * took:.0f} ms |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--read-only", action="store_true")
    arguments = parser.parse_args()
    texts, workspace = (
        read_texts(arguments.documents)[0],
        create_workspace(arguments.workspace, False),
    )
    ids = [f"matter {n % 20}/file {n}{SUFFIXES[n % len(SUFFIXES)]}" for n in range(arguments.files)]

    def write_files(count, edition):
        for n, key in enumerate(ids[:count]):
            own = [texts[(n * 7 + at) % len(texts)] for at in range(TEXTS_A_FILE)]
            write(workspace.raw / "documents" / key, [f"{edition} of file {n}. {own[0]}", *own[1:]])

    def read():
        found = [
            x
            for _, x in extracted_files(
                list(list_raw(workspace.raw).documents), workspace.extracted
            )
        ]
        assert len(found) == len(ids) and not any(each.fault for each in found)
        return sum(len(each.text) for each in found)

    write_files(len(ids), "Draft")
    took, size = seconds(read)
    print(f"| Extracting {len(ids):,} files, of {size:,} characters | {took:.1f} s |")
    write_files(CHANGED, "Second draft")
    print(f"| The same after {CHANGED} change | {seconds(read)[0]:.1f} s |", flush=True)
    if not arguments.read_only:
        print(f"| `fewrank run` | {command(workspace, 'run'):.0f} s |")
        write_files(CHANGED, "Final")
        print(
            f"| `fewrank refresh` after {CHANGED} change | {command(workspace, 'refresh'):.1f} s |"
        )
        print(f"| `fewrank refresh` after none | {command(workspace, 'refresh'):.1f} s |")
        time_queries(fewrank.open(workspace.root), texts, ids)


if __name__ == "__main__":
    main()
