"""An index in memory, of texts that have been read already."""

import re
from collections.abc import Callable, Mapping
from typing import cast, get_args

from tools.documents.document import Document, Place, PlaceKind, Section
from tools.index.folder_index import FolderIndex, with_terms
from tools.index.scope import Scope
from tools.index.store import FileState, FileUpdate, Row
from tools.permissions.access import AccessRules

_PLACE = re.compile(rf"(?:\A|\n\n)\[({'|'.join(get_args(PlaceKind))}) (.{{1,200}})\]\n")


class TextIndex(FolderIndex):
    """Blocks. Each of `texts`, by its name, is a `Document.text`."""

    def __init__(
        self, texts: Mapping[str, str], access: AccessRules, mask: Callable[[str], str]
    ) -> None:
        super().__init__(Scope(""), None, access, mask)
        self.texts = texts
        for name, text in texts.items():
            passages = with_terms(_as_document(self.clean(text)), name)
            self.store.write([FileUpdate(name, FileState("", True, ""), passages)])

    @property
    def name(self) -> str:
        return ", ".join(self.texts)

    def name_of(self, path: str) -> str:
        return path

    def is_current(self, row: Row) -> bool:
        return True


def _as_document(text: str) -> Document:
    first, *rest = _PLACE.split(text)
    placed = (
        Section(body, Place(cast(PlaceKind, kind), name))
        for kind, name, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    )
    return Document((Section(first), *placed), is_converted=bool(rest))
