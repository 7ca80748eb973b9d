"""What a column's name says about its contents."""

import re

_ID = "id|ids|uid|uuid|guid|key|idx|seqn|identifier|ident|mrn|usubjid|idnum|idno|idcode"
_COUNTED = "no|nr|num|number|nummer|code|index"
_PERSONS = "subject|subj|patient|participant|person|individual|respondent|customer|client|user"
_RECORDS = "row|record|obs|observation|case|serial|ticket|order|invoice|account|sample|entry|line"
_UNITS = "pat|pt|p|sub|cust|emp|employee|student|member|passenger|household|hh|family|fam|firm"
_UNITS += "|store|school|site|machine|device|unit|item|product|session|cluster|trans|transaction"
_KINDS = (
    "region|state|county|country|province|district|city|town|borough|neighbou?rhood|area|zone"
    "|zip|zipcode|postcode|postal|(state|county)?fips?|nation|nationality|language|type|kind|category|cat|class"
    "|status|level|grade|industry|sector|occupation|job|department|dept|brand|make|model|species"
    "|diagnosis|channel|segment|source|treatment|condition|reason|colou?r|genre|origin"
)
_MEASURES = (
    "age|height|weight|size|length|dose|temp|temperature|price|income|salary|population|pop"
    "|amount|count|total|score|rank|ranking|position|distance|depth|speed|value|cost"
)
_MOMENTS = (
    "t|time|timestamp|datetime|date|day|week|month|quarter|year|yr|hour|period|step"
    "|zeit|datum|tag|woche|monat|jahr|jour|mois|année|fecha|d[ií]a|semana|año"
)
_DURATIONS = "times|seconds|minutes|hours|days|weeks|months|years"
_FOLLOW_UP = r"\w*time|duration|survival|follow ?up|aval"
_EVENTS = r"^status|(os|vital|survival) status|event|dead|death|died|fustat|cens|censor\w*|cnsr"
_NO_EVENT = re.compile(
    r"(?<!un)censo|censur|zensi|цензур|打ち切|删失|\b(cens\d*|cnsr|alive|surviv(ed|or|es|ing)|living"
    r"|vivant\w*|viv[oa]|lebt|lebend|überlebt|no event)\b|^(is |still )*(active|retained|ongoing)$"
)


def words_of(name: str) -> str:
    """The name's words in lower case, with single spaces: `patientID` gives `patient id`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])", " ", name).lower().strip()


def _has(words: str, name: str) -> bool:
    return bool(re.search(rf"\b({words})\b", words_of(name)))


def names_an_id(name: str) -> bool:
    """Such as `id`, `patient`, `customerid` or `order_no`."""
    things = f"{_PERSONS}|{_RECORDS}|{_UNITS}"
    pattern = rf"(.* )?({_ID})( \d+)?|id .*|{_PERSONS}|(.* )?({things}) ?(id|{_COUNTED})"
    return bool(re.fullmatch(pattern, words_of(name)))


def names_a_row_number(name: str) -> bool:
    """Such as `no`, `index` or `record`. It only says so of a column without repeats."""
    pattern = rf"no|nr|code|index|{_RECORDS}|row ?names?|unnamed( \d+)?|"
    return bool(re.fullmatch(pattern, words_of(name)))


def names_a_kind(name: str) -> bool:
    """An ordinary category, such as `state` or `region_id`."""
    return _has(_KINDS, name) and not _has(_PERSONS, " ".join(words_of(name).split()[-2:-1]))


def names_a_quantity(name: str) -> bool:
    return _has(f"{_MEASURES}|{_MOMENTS}|{_DURATIONS}", name)


def names_a_moment(name: str) -> bool:
    return _has(_MOMENTS, name)


def names_a_time(name: str) -> bool:
    """A moment, or a duration such as `days`."""
    return _has(f"{_MOMENTS}|{_DURATIONS}", name)


def names_a_follow_up(name: str) -> bool:
    """A time until something happened, such as `futime` or `os_months`."""
    return _has(f"{_FOLLOW_UP}|{_DURATIONS}", name)


def names_an_event(name: str) -> bool:
    """Such as `status` or `death_event`, but not `marital_status`."""
    return _has(_EVENTS, name)


def names_no_event(name: str) -> bool:
    """A status such as `censored` or `alive`, whose 1 may mean that nothing happened."""
    return bool(_NO_EVENT.search(words_of(name))) and not _has("not|non|un|nicht", name)
