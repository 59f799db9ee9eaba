"""Renders the offline pages. Every value is escaped, so users' text stays text."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render(module_file: str, **values: object) -> str:
    """Fill the template that lies beside a module under the same name."""
    template = Path(module_file).with_suffix(".html")
    loader = FileSystemLoader([template.parent, Path(__file__).parent])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters["points"] = lambda share: f"{share * 100:.1f}"
    return pages.get_template(template.name).render(values)
