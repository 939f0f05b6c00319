"""The card room: the web page that the gateway serves. It is plain ES modules, with no build."""

from pathlib import Path

PAGE_FOLDER = Path(__file__).with_name("page")
