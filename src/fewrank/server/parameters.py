"""Refuses a parameter that a route would otherwise ignore."""

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict


class Parameters(BaseModel):
    """Those of a request, in its query string or its body. An unknown one is an error."""

    model_config = ConfigDict(extra="forbid")


async def check_query_string(request: Request) -> None:
    """Refuses what `Parameters` cannot: a repeated name, or any on a route that takes none."""
    given, takes_some = request.query_params, request.scope["route"].dependant.query_params
    for name in given:
        if not takes_some:
            raise HTTPException(422, f"{name}: unknown parameter")
        if name not in ("filter", "field") and len(given.getlist(name)) > 1:
            raise HTTPException(422, f"{name}: given more than once")
