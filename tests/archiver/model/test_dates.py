import pytest

from archiver.errors import UsageError
from archiver.model.dates import Period, parse_duration, parse_period, parse_range


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("2019", "20190101000000", "20191231235959"),
        ("2020-02", "20200201000000", "20200229235959"),
        (" 2019/3/5 ", "20190305000000", "20190305235959"),
        ("20190", "20190101000000", "20190930235959"),
        ("2019043", "20190430000000", "20190430235959"),
        ("2019-03-05T10:20Z", "20190305102000", "20190305102059"),
        ("20190000000000", "20190101000000", "20190101000000"),
        ("20190300000000", "20190301000000", "20190301000000"),
        ("20190310000000", "20190310000000", "20190310000000"),
        ("20190299999999", "20190228235959", "20190228235959"),
        ("20190305102030", "20190305102030", "20190305102030"),
    ],
)
def test_a_date_names_a_whole_period(typed, first, last):
    assert parse_period(typed) == Period(first, last)


@pytest.mark.parametrize(
    "typed", ["", "19", "2019-13", "20190230", "05/03/2019", "0000", "２０１９"]
)
def test_a_wrong_or_ambiguous_date_is_refused(typed):
    with pytest.raises(UsageError, match="is not a date"):
        parse_period(typed)


def test_a_range_that_runs_backwards_is_refused():
    with pytest.raises(UsageError, match="Swap"):
        parse_range("2020", "2019")


@pytest.mark.parametrize(
    ("typed", "seconds"), [("90", 90), ("1h30m", 5400), ("1.5 Days", 129600), ("weekly", 604800)]
)
def test_durations(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "0", "-1h", "3 fortnights", "1,5h"])
def test_a_wrong_duration_is_refused(typed):
    with pytest.raises(UsageError, match="length of time"):
        parse_duration(typed)
