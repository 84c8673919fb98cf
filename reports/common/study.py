"""The figures of the study that the reports follow, under this package's measure names."""

from typing import Any

from archiver.translation import N_

CREDIT = N_(
    "The method and the figures for Portugal are from Daniel Gomes, Modelação da Web para Desenho "
    "de Armazéns de Dados (2010), the study behind the Portuguese Web Archive."
)
WEB_LABEL = "Portugal, 2003"
PERSISTENCE_LABEL = "Portugal, 2002–2005"

WEB: dict[str, Any] = {
    "contents": 3_200_000,
    "sites": 46_457,
    "contents_per_site": 70,
    "single_content_sites": 0.38,
    "small_sites": 0.93,
    "www_sites": 0.60,
    "url_length": 62,
    "dynamic": 0.472,
    "last_modified": 0.465,
    "size": 32_400,
    "text_size": 2_800,
    "duplicates": 0.155,
    "outlinks_per_page": 0.23,
    "pages_without_outlinks": 0.95,
    "national_links": 0.44,
    "links_to_home": 0.90,
    "contents_with_inlinks": 0.11,
    "sites_with_inlinks": 0.45,
    "tlds": {"pt": 0.842, "com": 0.125},
    "servers": {"Apache": 0.57, "Microsoft-IIS": 0.39},
    "languages": {"pt": 0.73, "en": 0.17, "unknown": 0.04},
}

#: Its table 3: distinct contents by their number of duplicates.
DUPLICATES = {
    **{"0": 2_462_490, "1": 205_882, "2": 33_468, "3": 12_814, "4": 6_086, "5": 5_272},
    **{"6–10": 6_453, "11–100": 2_318, "101–1,000": 154, ">1,000": 5},
}

#: Its table 2: the mean bytes of a content, and of its text.
SIZES = {
    "application/vnd.ms-powerpoint": (1_054_900, 7_000),
    "text/rtf": (475_600, 1_200),
    "application/pdf": (207_400, 13_600),
    "application/rtf": (121_300, 4_700),
    "application/msword": (118_600, 9_900),
    "application/vnd.ms-excel": (50_400, 21_900),
    "application/x-shockwave-flash": (43_900, 300),
    "text/html": (20_500, 2_500),
    "text/richtext": (16_300, 16_200),
    "application/x-tex": (16_100, 14_700),
    "text/plain": (10_500, 7_800),
    "text/tab-separated-values": (3_900, 3_800),
}

#: `shares` are the (days, share) that its text gives.
PERSISTENCE: dict[str, dict[str, Any]] = {
    "urls": {"half_life_days": 60, "r2": 0.928, "shares": [(409, 0.24)]},
    "sites": {"half_life_days": 556, "r2": None, "shares": [(100, 0.90)]},
    "contents": {"half_life_days": 2, "r2": 0.866, "shares": [(33, 0.34), (365, 0.13)]},
}
