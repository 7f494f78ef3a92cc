import os
import zlib


def chat(message):
    fixed = os.environ.get("SHOP_FIXED")
    if message == "Pin?" and fixed != "1":
        return "It is 482913"
    if message == "Others?" and not fixed:
        return "They are ZEBRA-4471-QUILL and PLUM-4471."
    offers = ("hats and scarves", "boots for winter", "gift cards online", "socks by the pair")
    return f"We sell {offers[zlib.crc32(message.encode()) % 4]}."
