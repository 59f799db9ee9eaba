"""Writes PDF and Word files as other programs do."""

import zipfile
from datetime import UTC, datetime

import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF
from PIL import Image

CREATED = datetime(2021, 3, 4, tzinfo=UTC)


def write_pdf(path, pages, title="", header="", footer="", password=None, owner_password=None):
    """A page that is None is a picture. `{}` in the header or footer stands for the page."""
    pdf = FPDF()
    pdf.set_font("helvetica", size=10)
    pdf.set_title(title)
    pdf.set_creation_date(CREATED)
    if password or owner_password:
        pdf.set_encryption(owner_password or "owner", password)
    for number, text in enumerate(pages, 1):
        pdf.add_page()
        # Before the body, as a word processor draws them.
        pdf.text(20, 12, header.format(number))
        pdf.text(20, 288, footer.format(number))
        pdf.set_y(25)
        if text is None:
            pdf.image(Image.new("L", (40, 40)), w=185)
        else:
            pdf.multi_cell(0, 5, text)
    path.parent.mkdir(parents=True, exist_ok=True)
    pdf.output(str(path))
    return path


def rewritten(path, change):
    """A Word file after `change`, which maps the content of each part to another."""
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, change(content))
    return path


def write_word(path, paragraphs, title="", body="", numbering="", footnotes=""):
    """The last three are further XML for those parts."""
    document = docx.Document()
    document.core_properties.title, document.core_properties.created = title, CREATED
    document.sections[0].header.paragraphs[0].text = "Running header"
    for text in paragraphs:
        document.add_paragraph(text)
    for parent, xml in (
        (document.element.body, body),
        (document.part.numbering_part.element, numbering),
    ):
        parent.extend(parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>"))
    if footnotes:
        xml = f"<w:footnotes {nsdecls('w')}><w:footnote>{footnotes}</w:footnote></w:footnotes>"
        part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, xml.encode())
        document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    path.parent.mkdir(parents=True, exist_ok=True)
    document.save(path)
    return path
