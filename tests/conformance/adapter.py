"""What the conformance suite needs to know of a connector.

Each module in adapters/ defines one or more subclasses of `Adapter`, and the suite finds them by itself.
Records are {"id": text, "n": integer, "text": text}, and may also have a number, "exact".
"""

import enum
import json
from decimal import Decimal


class Can(enum.Flag):
    READ = enum.auto()  # `source` and `seed`: it can be read once through
    UPSERT = enum.auto()  # it holds one record for each key, and a tombstone deletes that
    REFUSE = enum.auto()  # `bad_record`: its store or its sink refuses single records
    LOOK_UP = enum.auto()  # `lookup` and `seed`
    BE_CUT_OFF = enum.auto()  # it reaches its store only through `port`, which a proxy can stand in for
    LOG_IN = enum.auto()  # its endpoints hold `password`, and the store refuses a wrong one
    RESUME = enum.auto()  # its source carries on after an outage
    PURGE = enum.auto()  # weir can remove test data from it
    MAKE_TWIN = enum.auto()  # `make_twin`: its twin is a thing that has to be created


def parse_exactly(text):
    return json.loads(text, parse_float=Decimal)


class Adapter:
    """One empty table, topic or folder, for one test. Get servers with `request.getfixturevalue`."""

    can = Can(0)
    # Endpoints must read these two each time that they are made, because tests change them.
    port = None
    password = None
    bad_record = None
    most_records = 4000  # for a store that is slow

    def __init__(self, request):
        pass

    def sink(self):
        """An endpoint as a map. If the store has keys, it takes them from the field `id`."""
        raise NotImplementedError

    def stored(self):
        """What the store holds now, by an independent reader, with fractions as `Decimal`.

        A store without keys gives the records in the order in which they were written.
        """
        raise NotImplementedError

    def seed(self, records):
        """Stores records under their `id`, without weir."""
        raise NotImplementedError

    def source(self):
        """An endpoint that reads all records and ends. Each may come with further fields."""
        raise NotImplementedError

    def lookup(self):
        """An endpoint for the `lookup` step that finds a record by its `id`."""
        return self.source()

    def twin_options(self):
        """What an endpoint needs in order to have a twin."""
        return {}

    def stored_in_twin(self, run):
        """As `stored`, for the twin. Each record also has its stamps, as text under the headers' names."""
        raise NotImplementedError

    def make_twin(self):
        """Creates the twin, at its usual name, without weir. Returns the value for `twin:`."""
        raise NotImplementedError
