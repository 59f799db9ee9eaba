"""What releasing asks of a kind of store, and the kind that needs no server."""

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from fewrank.releases.registry import State
from fewrank.releases.release import Release
from fewrank.workspace import Workspace

if TYPE_CHECKING:
    from fewrank.stores.base import Store


class Host(Protocol):
    def open(self, release: Release) -> "Store":
        """The store to search."""

    def publish(self, workspace: Workspace, release: Release, before: Release | None) -> Release:
        """Make `release` searchable here. `before` is the same one over earlier documents."""

    def is_whole(self, release: Release) -> bool:
        """Whether all that was published is still there."""

    def unreachable(self, workspace: Workspace, release: Release) -> list[str]:
        """The documents that the store counts, but cannot find by their vectors."""

    def mend(self, workspace: Workspace, release: Release) -> int:
        """Write the unreachable documents again, and say how many there were."""

    def tidy(self, workspace: Workspace, state: State) -> None:
        """Remove what no release uses any more."""


class EmbeddedHost:
    """A release's own files are the store, so there is nothing more to publish, check or tidy."""

    def open(self, release: Release) -> "Store":
        from fewrank.stores.embedded import EmbeddedStore

        return EmbeddedStore(release.folder / str(release.index))

    def publish(self, workspace: Workspace, release: Release, before: Release | None) -> Release:
        return replace(release, collection=None)

    def is_whole(self, release: Release) -> bool:
        return True

    def unreachable(self, workspace: Workspace, release: Release) -> list[str]:
        return []

    def mend(self, workspace: Workspace, release: Release) -> int:
        return 0

    def tidy(self, workspace: Workspace, state: State) -> None:
        pass
