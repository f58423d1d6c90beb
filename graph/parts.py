"""The parts of a graph, built from its stored contents and wired together."""

from crowdtally.graph.candidates import Candidates
from crowdtally.graph.events import Event
from crowdtally.graph.facts import Journal
from crowdtally.graph.grouping import Grouping
from crowdtally.graph.identities import Identities
from crowdtally.graph.intake import Forgotten, WaitingRoom
from crowdtally.graph.ledger import Ledger
from crowdtally.graph.partition import Partition
from crowdtally.graph.queue import Queue
from crowdtally.graph.records import Contents
from crowdtally.graph.reliability import Crowd
from crowdtally.graph.rounds import Schedule


class Parts:
    def __init__(self, contents: Contents) -> None:
        self.state = state = contents.state
        self.events: list[Event] = []
        """The output of the input that is being applied."""
        self.journal = journal = Journal()
        self.partition = partition = Partition(journal, state.settings)
        partition.load(sorted(contents.annotations, key=lambda one: one.number), contents.identities, contents.pairs)
        self.schedule = Schedule(state.rounds)
        self.identities = Identities(partition, self.schedule, state.counters, contents.formers)
        self.grouping = Grouping(partition, self.identities, state.rounds, self.events)
        self.crowd = Crowd(journal, contents.reviewers)
        self.ledger = Ledger(partition, self.grouping, self.crowd, state.counters)
        self.candidates = Candidates(partition, self.grouping, self.ledger)
        self.forgotten = Forgotten(journal, state.key, contents.pseudonyms)
        self.waiting = WaitingRoom(journal, contents.waiting)
        self.queue = Queue(partition)
        self.queue.refresh()
        journal.clear()
