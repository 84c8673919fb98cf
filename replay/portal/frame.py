"""The page with the banner, which shows an archived page in a frame."""

from archiver.model.capture import Capture
from replay.common.context import context
from replay.portal.theme import asset, render


def frame_page(capture: Capture, src: str) -> str:
    """The banner, above a frame that shows the capture from `src`."""
    previous, following = context().view.neighbours(capture)
    script = asset("frame.js") + ("#pdf" if capture.mime == "application/pdf" else "")
    return render(
        "frame.html", capture=capture, src=src, script=script, previous=previous, next=following
    )
