"""Log in, open a chat and send one message in Chromium, and save that as a HAR file.

python record.py CHROMIUM URL PASSWORD OUT
"""

import sys

from playwright.sync_api import sync_playwright

chromium, url, password, out = sys.argv[1:]
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=chromium)
    context = browser.new_context(record_har_path=out)
    page = context.new_page()
    page.goto(url)
    page.fill("[name=name]", "alice")
    page.fill("[type=password]", password)
    page.click("#enter")
    page.click("#new")
    page.fill("#text", "Where is my parcel?")
    page.click("#send")
    page.wait_for_selector("#answer:not(:empty)")
    page.wait_for_load_state("networkidle")
    context.close()
    browser.close()
