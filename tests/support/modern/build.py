"""Building the sites from their sources and the npm packages that .ci/install-tools installs."""

import hashlib
import io
import shutil
import subprocess
from pathlib import Path

from PIL import Image

from tests.support.modern.sites import SITES
from tests.support.tools import TOOLS, lacking, program

PACKAGES = TOOLS / "frontend/node_modules"
_SOURCES = Path(__file__).with_name("sources")
_DEFINES = "__VUE_OPTIONS_API__=false", "__VUE_PROD_DEVTOOLS__=false"
#: Twelve seconds in two renditions, with a key frame every two.
_VIDEO = (
    "-loglevel error -f lavfi -i testsrc=duration=12:size=320x180:rate=5 -map 0 -map 0 "
    "-c:v libx264 -preset ultrafast -pix_fmt yuv420p -g 10 -b:v:0 90k -b:v:1 30k -s:v:1 160x90"
)
_STREAMS = {
    "hls": [
        *("-var_stream_map", "v:0 v:1", "-hls_playlist_type", "vod"),
        *("-master_pl_name", "master.m3u8", "-hls_segment_filename", "r%v-%d.ts", "r%v.m3u8"),
    ],
    "dash": ["-seg_duration", "2", "-adaptation_sets", "id=0,streams=v", "manifest.mpd"],
}


def picture(name):
    """A PNG whose colour is decided by its name."""
    png = io.BytesIO()
    Image.new("RGB", (96, 64), tuple(hashlib.sha1(name.encode()).digest()[:3])).save(png, "PNG")
    return png.getvalue()


def build(folder):
    """Each site, ready to be served, in a folder of its name under `folder`."""
    if not PACKAGES.is_dir():
        lacking("The front-end libraries")
    shutil.copytree(_SOURCES, folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(PACKAGES)
    for site in SITES:
        root = folder / site.name
        pictures = root / ("public/img" if site.name == "vitepress" else "img")
        pictures.mkdir(parents=True)
        for name in site.pictures:
            (pictures / f"{name}.png").write_bytes(picture(name))
        if (root / "main.js").exists():
            _bundle(root)
        if site.name in _STREAMS:
            (root / "media").mkdir()
            _run(root / "media", program("ffmpeg"), *_VIDEO.split(), *_STREAMS[site.name])
    sources = (folder / "vitepress").rename(folder / "vitepress-sources")
    _run(sources, PACKAGES / ".bin/vitepress", "build", "--outDir", folder / "vitepress")
    return folder


def _bundle(root):
    options = "--bundle", "--splitting", "--minify", "--format=esm", "--outdir=js"
    defines = (f"--define:{each}" for each in _DEFINES)
    _run(root, PACKAGES / ".bin/esbuild", "main.js", *options, *defines)


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
