"""Prints results for programs and for people."""

import json
import re

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
deletions_option = click.option(
    "--allow-deletions", is_flag=True, help="A large share of the documents is meant to go."
)

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False).encode())


def print_line(line: str = "", err: bool = False) -> None:
    """Users' text must not steer the terminal."""
    click.echo(_CONTROLS.sub(" ", line), err=err)
