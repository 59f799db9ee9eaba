"""Who is asking, and whether they may grade."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request

from fewrank.activity.votes import judge_key
from fewrank.server.access import Access, Person, tidy_name

JUDGE_HEADER = "X-Fewrank-Judge"


def judge_named(request: Request, given: str | None = None) -> str:
    """A personal token decides the name. Anyone else gives their own, or stays unnamed."""
    person: Person = request.state.person
    access: Access = request.app.state.access
    if not person.may_grade:
        raise HTTPException(403, "This token may search, but not grade.")
    name = tidy_name(unquote(request.headers.get(JUDGE_HEADER, "")) if given is None else given)
    if person.name and name and judge_key(name) != judge_key(person.name):
        raise HTTPException(403, f"This token grades as {person.name}.")
    if not person.name and name and access.has(name):
        raise HTTPException(403, f"{name} has a personal token. Sign in with that.")
    return person.name or name


async def _judge(request: Request) -> str:
    return judge_named(request)


async def _viewer(request: Request) -> str | None:
    return judge_named(request) if request.state.person.may_grade else None


JudgeName = Annotated[str, Depends(_judge)]
"""Refuses whoever may only search."""
ViewerName = Annotated[str | None, Depends(_viewer)]
"""None for whoever may only search."""
