"""Markdown drawn as it streams, at a cost per frame that the reply's length does not change.

`stream` cuts the text into pieces, `splitter` tells what each line is, and `layout` hands it to the
open block (`prose`, `table` or `code`), which gives up each row once it can no longer change.

Where CommonMark would swallow characters that a model more likely meant as text (`2*3*4`,
`List<String>`, `C:\\_build`), they stay text.
"""
