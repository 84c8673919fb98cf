"""Short recordings with tags, made by ffmpeg."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support.tools import program

TAGS = {"title": "Canção do moliceiro", "artist": "Amélia Tavares", "comment": "Gravada em Aveiro"}
_SOUND, _BOTH = "-map 0:a", "-map 0:a -map 1:v"
_H264 = f"{_BOTH} -c:v libx264 -preset ultrafast -pix_fmt yuv420p -g 5"
_OUTPUTS = {
    **dict.fromkeys(("a.mp3", "a.m4a", "a.flac", "a.opus", "a.wav", "a.wma", "a.webm"), _SOUND),
    **dict.fromkeys(("v.mp4", "v.mov", "v.mkv"), _H264),
    **dict.fromkeys(("v.ogv", "v.avi", "v.wmv"), _BOTH),
    "v.webm": f"{_BOTH} -c:v libvpx",
    "stream.m3u8": f"{_H264} -map 2:s -c:s webvtt -hls_time 1 -hls_playlist_type vod "
    "-hls_segment_type fmp4 -master_pl_name master.m3u8 -var_stream_map v:0,a:0,s:0,sgroup:subs",
    **dict.fromkeys(("s.vtt", "s.ass", "s.ttml"), "-map 2:s"),
}
SRT = """1
00:00:00,100 --> 00:00:00,900
As <i>salinas</i> secam

2
00:00:01,100 --> 00:00:01,900
ao sol de agosto & de setembro
"""


@cache
def recordings():
    """The bytes of each file, by its name. A stream has several."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.srt").write_text(SRT)
        command = [program("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "sine=d=2:r=48000"]
        command += ["-f", "lavfi", "-i", "testsrc=d=2:s=160x96:r=5", "-i", "s.srt"]
        tags = [part for name, value in TAGS.items() for part in ("-metadata", f"{name}={value}")]
        for name, options in _OUTPUTS.items():
            command += [*options.split(), *(tags if name[0] in "av" else ()), name]
        subprocess.run(command, cwd=folder, check=True)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
