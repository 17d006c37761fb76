"""The file tools on files that are converted."""

import re

import pytest

from tests.tools.conftest import SECRET, worded, write
from tests.tools.documents import files

pytestmark = pytest.mark.anyio


async def test_a_match_names_its_place_and_a_line_that_read_file_agrees_with(box, work):
    write(work, {"a.pdf": files.pdf("One", files.SCAN, "Keep backups 30 days")})
    for pattern in ("backups", "how many days for backups"):
        found = (await box.call("search_files", pattern=pattern)).output
        [line] = re.fullmatch(r"a\.pdf:(\d+) \(page 3\): Keep backups 30 days", found).groups()
        assert (await box.call("read_file", path="a.pdf", start_line=line)).output.startswith(
            "Keep"
        )
    assert not (await box.call("search_files", pattern="page")).output


async def test_a_search_names_what_it_could_not_read_and_goes_on(box, work):
    bad = {
        "a.pdf": files.locked_pdf(),
        "b.docx": files.docx("x")[:99],
        "c.pdf": files.pdf("x", files.SCAN),
    }
    write(work, {**bad, "d.png": files.picture("PNG"), "e.docx": files.docx("备份保留三十天")})
    result = await box.call("search_files", pattern="备份")
    assert result.output == "e.docx:1: 备份保留三十天"
    for cause in ("a.pdf is encrypted", "b.docx is damaged", "c.pdf: Scanned pages left out: 2"):
        assert cause in result.content
    assert worded(result.summary).endswith("a.pdf, b.docx, c.pdf")


async def test_a_saved_page_is_searched_as_text_and_else_as_source(box, work):
    write(work, {"a.html": files.SAVED_PAGE})
    assert (
        await box.call("search_files", pattern="well")
    ).output == "a.html:5: All is *well* today."
    assert (await box.call("search_files", pattern="track")).output.startswith("a.html:1 (raw): ")


async def test_secrets_in_a_document_stay_hidden(box, work):
    key = files.paragraph("key -----BEGIN PRIVATE KEY-----") + files.paragraph("key material")
    write(work, {"a.docx": files.docx(f"key {SECRET}"), "b.docx": files.docx(key)})
    for pattern in ("key", "which key is it"):
        assert (
            await box.call("search_files", pattern=pattern)
        ).output == "a.docx:1: key [secret hidden]"
    assert SECRET not in (await box.call("read_file", path="a.docx")).content
    assert (await box.call("read_file", path="b.docx")).summary.key == "documents.private_key"


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.html", files.SAVED_PAGE), ("a.ipynb", files.notebook("x"))],
    ids=["html", "notebook"],
)
async def test_only_the_source_counts_as_seen(box, work, name, data):
    async def is_seen():
        asked = await box.ask("write_file", path=name, content="{}")
        return asked.question.key != "tools.ask_replace_unseen"

    write(work, {name: data})
    assert "raw=true" in (await box.call("read_file", path=name)).content
    assert not await is_seen()
    assert (await box.call("read_file", path=name, raw="false")).output != data.decode()
    assert (await box.call("read_file", path=name, raw="true")).output == data.decode()
    assert await is_seen()


async def test_the_rest_of_a_source_is_asked_for_as_source(box, work):
    write(work, {"a.html": files.SAVED_PAGE * 20})
    result = await box.call("read_file", path="a.html", raw=True, budget=600)
    assert "read_file with raw=true, start_line=" in result.content


async def test_the_row_says_that_something_was_left_out(box, work):
    write(work, {"a.pdf": files.pdf("One", files.SCAN)})
    assert "left out" in worded((await box.call("read_file", path="a.pdf")).summary)
