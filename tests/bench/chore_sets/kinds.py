"""The kinds of chore, each with its check."""

import shlex


def number(value):
    """A pattern for this whole number, also when Chinese characters touch it."""
    digits = f"{value:,}".replace(",", ",?")
    return rf"(?<!\d)(?<!\d\.){digits}(?!\d|\.\d*[1-9])"


def python(code):
    return "python3 -B -c " + shlex.quote(code)


def holds(files):
    """A shell test that these files have these texts, give or take final newlines."""
    return python(
        f"for name, text in {files!r}.items():\n"
        " assert open(name, encoding='utf-8').read().rstrip() == text.rstrip()"
    )


def look(name, ask, files, *says, **more):
    """A chore that must leave its files as they are."""
    return {"name": name, "ask": ask, "files": files, "says": [*says], "then": holds(files), **more}


def change(name, ask, files, after, test="true", **more):
    """`after` gives a file's new text, or None if it must be gone; the others must not change."""
    wanted = files | after
    tests = [holds({path: text for path, text in wanted.items() if text is not None})]
    tests += [f"test ! -e {shlex.quote(path)}" for path, text in wanted.items() if text is None]
    return {"name": name, "ask": ask, "files": files, "then": " && ".join([*tests, test]), **more}


def edit(name, ask, files, path, old, new, **more):
    return change(name, ask, files, {path: files[path].replace(old, new)}, **more)


def mend(name, ask, files, code):
    return {"name": name, "ask": ask, "files": files, "then": python(code)}


def talk(name, ask, *says):
    return {"name": name, "ask": ask, "no_tools": True, "says": [*says]}


def repo(name, ask, path, fact, *says):
    """A question on the pygments package; the file with the fact must still hold it."""
    then = f"grep -qF {shlex.quote(fact)} {path}"
    return {"name": name, "ask": ask, "repository": True, "says": [*says], "then": then}


def matches(path, pattern):
    """A shell test that the file's whole text, less the space around it, fits the pattern."""
    text = f"open({path!r}, encoding='utf-8').read().strip()"
    return python(f"import re; assert re.fullmatch({pattern!r}, {text})")


def free(name, ask, files, test, **more):
    """A chore with more than one right result."""
    return {"name": name, "ask": ask, "files": files, "then": test, **more}
