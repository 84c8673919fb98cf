from archiver.catalog import searches
from replay.common.search_log import SearchLog, day


def search_log(archive):
    return SearchLog(archive.storage.catalog, archive.settings.portal.search_log_days)


def counted(archive):
    with archive.storage.catalog.read() as connection:
        return [(row.query, row.times) for row in searches.commonest(connection, "2000", 10)]


def test_counts_of_several_servers_add_up_and_old_ones_are_forgotten(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url, "portal.search_log_days": 30})
    with archive.storage.catalog.write() as connection:
        searches.add(connection, {(day(30), "stale", True): 9, (day(28), "ponte", False): 1})
    for server in (search_log(archive), search_log(archive)):
        server.count(" Ponte", found=True)
        server.write()
    assert counted(archive) == [("ponte", 3)]
    with archive.storage.catalog.read() as connection:
        assert sorted(searches.daily(connection, "2000").values()) == [1, 2]


def test_nothing_is_kept_when_the_log_is_turned_off(make_archive):
    archive = make_archive({"portal.search_log_days": 0})
    with archive.storage.catalog.write() as connection:
        searches.add(connection, {(day(), "from before", True): 1})
    log = search_log(archive)
    log.count("ponte", found=True)
    log.write()
    assert counted(archive) == []
