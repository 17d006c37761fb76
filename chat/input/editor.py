"""A text in the user's own editor."""

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document


async def edit_text(text: str) -> str:
    """Unchanged if the editor fails."""
    buffer = Buffer(document=Document(text), multiline=True, tempfile_suffix=".md")
    await buffer.open_in_editor()
    return buffer.text
