"""Tells from its name, or from a private key in it, whether a file may hold secrets."""

import os
import re

from tools.util.patterns import lazy_compile

_FOLDERS = frozenset(
    {".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".secrets"}
    | {"gcloud", "keychains", "keyrings", "secrets"}
)
_PATHS = lazy_compile(
    r"""( /\.git/(modules/.*/)?config | /gh/hosts\.yml | /\.?(credentials?|creds|passwords)/[^/]+
        | /(密[码碼]|密[钥鑰])/[^/]+ | ^/proc/.*/(environ|cmdline) | ^/etc/g?shadow-? )$""",
    re.VERBOSE | re.IGNORECASE,
)
_SOURCE_CODE = lazy_compile(
    r"""\.( py[ic]? | ipynb | [cm]?[jt]sx? | vue | svelte | astro | html? | s?css | less | svg | erb
        | [ch](pp|xx)? | cc | cs | java | kts? | scala | groovy | swift | mm? | dart | go | rs | zig
        | rb | php | p[lm] | lua | r | jl | exs? | erl | hs | ml | clj | sql | proto | graphql | tf
        | (ba|z)?sh | fish | ps1 | bat )$""",
    re.VERBOSE,
)
_BACKUP_MARKS = lazy_compile(r"(?i)^\.?#|([~#]|\.(\d+|bak|backup|old|orig|save|tmp|sw[op]))+$")
_TEMPLATE = lazy_compile(
    r"[._-](example|sample|template|dist|schema)(\.(json|ya?ml|toml|ini|txt))?$|\.pub$"
)
# These hold values even if they are scripts.
_VALUE_FILES = lazy_compile(
    r"^\.env(rc)?(?![a-z])|^\.?(secrets?|credentials|(api.?)?keys|tokens)\.(ba|z)?sh$"
)
_FORMATS = lazy_compile(
    r""" \.( env | pem | key | p8 | p12 | pfx | ppk | jks | keystore | keytab | kdbx | gpg | ovpn
           | tfvars | tfstate | npmrc | yarnrc | pypirc | boto | flaskenv | dockercfg | dev\.vars
           | my(login)?\.cnf | msmtprc | fetchmailrc | authinfo | terraformrc )(?![a-z])
       | ^env\.(local|dev|prod|stag) | id_(rsa|dsa|ecdsa|ed25519) | ssh_host_\w+_key
       | ^\..*_history$ | ^\.?(mcp|auth|logins)\.json | ^cookies\.(txt|sqlite) | ^rclone\.conf
       | 密[码碼](?![学學]) | [密秘私金][钥鑰] | 口令 | 令牌 | [凭憑][据據] | 助[记記][词詞] """,
    re.VERBOSE,
)
_SECRET_WORD = (
    r"(client|app)?secrets?|credentials?|creds|\w*passwords?|(ht)?passwd|passphrases?|pgpass|netrc"
    r"|s3cfg|kubeconfig|mnemonic|service ?account|(recovery|backup) ?codes|seed ?phrase"
    r"|(api|access|auth|refresh|priv|private|secret|ssh|master) ?(key|token)s?"
)
_ANYWHERE = lazy_compile(rf"\b({_SECRET_WORD})\b")
# "key" and "token" have other meanings, so they count only as what the name is about:
# openai_key.txt, but not key_points.txt. So does any word in the name of a Markdown page.
_AS_SUBJECT = lazy_compile(
    rf"\b({_SECRET_WORD}|keys?|(?<!design )(?<!added )tokens?|pwd|pass)"
    r"( (prod|production|dev|staging|test|local|old|new|backup|copy|list))*$"
)
_WORD = lazy_compile(r"(?i:s3cfg)|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----([\r\n]|\\[rn])")


def is_secret_folder(name: str) -> bool:
    return name.lower() in _FOLDERS


def is_secret_file(path: str) -> bool:
    path = path.replace(os.sep, "/")
    name = _BACKUP_MARKS.sub("", path.rpartition("/")[2][-255:])
    lower = name.lower()
    if _SOURCE_CODE.search(lower) or _TEMPLATE.search(lower):
        return bool(_VALUE_FILES.search(lower)) and not _TEMPLATE.search(lower)
    if _VALUE_FILES.search(lower) or _FORMATS.search(lower) or _PATHS.search(path):
        return True
    is_page = lower.endswith((".md", ".mdx", ".rst"))
    subject = _words(name.rpartition(".")[0] or name)
    return bool(_AS_SUBJECT.search(subject) or (not is_page and _ANYWHERE.search(_words(name))))


def holds_private_key(data: bytes) -> bool:
    return bool(_PRIVATE_KEY.search(data.replace(b"\0", b"")))  # without NULs, UTF-16 matches too


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
