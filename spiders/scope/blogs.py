"""Blog hosts: domains whose subdomains belong to different people.

Those in the Public Suffix List, such as `blogspot.com`, need no entry here: each of their
subdomains is a registered domain already.
"""

from collections.abc import Collection

_KNOWN = frozenset(
    {"altervista.org", "blogfa.com", "blogg.no", "blogg.se", "canalblog.com", "centerblog.net"}
    | {"com.sapo.pt", "comunidades.net", "dreamwidth.org", "eklablog.com", "exblog.jp"}
    | {"ghost.io", "home.sapo.pt", "jimdo.com", "jimdofree.com", "jimdosite.com", "jouwweb.nl"}
    | {"livejournal.com", "medium.com", "neocities.org", "no.comunidades.net", "no.sapo.pt"}
    | {"over-blog.com", "over-blog.fr", "paginas.sapo.pt", "substack.com", "tistory.com"}
    | {"tumblr.com", "typepad.com", "ucoz.ru", "weebly.com", "wordpress.com"}
)
#: First labels that make a blog host of any domain: `blogs.sapo.pt`, `blog.hu`, `webnode.pt`.
_LABELS = frozenset({"blog", "blogs", "blogspot", "webnode"})


def is_blog(host: str, more_hosts: Collection[str] = ()) -> bool:
    """Whether a site lies directly under a blog host. Deeper names may be wildcard DNS."""
    parent = host.removeprefix("www.").partition(".")[2]
    label, dot, _ = parent.partition(".")
    return parent in _KNOWN or parent in more_hosts or bool(dot and label in _LABELS)
