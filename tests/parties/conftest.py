import pytest

from ppdm_duck.parties.in_process import QueueChannel
from ppdm_duck.parties.mpc.party import Party


@pytest.fixture
def message_log(monkeypatch):
    """Record (message, whether it arrived inside `Party.open`) for each receiving party."""
    log, parties_in_open = {}, set()
    original_receive, original_open = QueueChannel.receive_bytes, Party.open

    def receive_and_log(self, peer, expected_size):
        message = original_receive(self, peer, expected_size)
        log.setdefault(self.name, []).append((message, self.name in parties_in_open))
        return message

    def open_and_track(self, *arguments, **options):
        parties_in_open.add(self.name)
        values = original_open(self, *arguments, **options)
        parties_in_open.remove(self.name)
        return values

    monkeypatch.setattr(QueueChannel, "receive_bytes", receive_and_log)
    monkeypatch.setattr(Party, "open", open_and_track)
    return log
