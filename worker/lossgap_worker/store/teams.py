"""A key's records pass to its team, so that they stay there when the key is taken out."""

import time
from contextlib import suppress

from lossgap_worker.settings import owner_of, owner_of_team
from lossgap_worker.store.connection import Connection, Script
from lossgap_worker.store.models import UnavailableError
from lossgap_worker.store.uploads import list_older_datasets

GATHER_EVERY = 5  # seconds


class Teams:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        teams = connection.settings.teams
        self._members = [
            (owner_of(key), owner_of_team(name)) for name in teams for key in teams[name]
        ]
        self._hand_over: Script[bool] = Script(connection, "records/hand_over", bool)
        self.have_their_records = not self._members

    def gather_records(self) -> None:
        list_older_datasets(self._connection)
        for owner, team in self._members:
            while self._hand_over(owner=owner, team=team):
                pass
        self.have_their_records = True

    def keep_gathering(self) -> None:
        """For ever, since an API with older settings or a restore may add more under a key."""
        while self._members:
            with suppress(UnavailableError):
                self.gather_records()
            time.sleep(GATHER_EVERY)
