"""Works out from a log of calls what a power cut could leave after each, and checks all of it.

It assumes only what POSIX promises. A file's bytes, and a new link's count, are safe once the file
is synced. An entry is safe once its folder is synced. Until then it may have any name that it has
had since, or none if it is new or removed, whatever becomes of the other entries. A sync that fails
saves nothing, and may drop a file's bytes for good.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

from disk import CHANGING, VALUE_FOLDER


class UnsafeError(AssertionError):
    pass


@dataclass(eq=False)
class Entry:
    name: str | None
    possible_names: set
    children: list = field(default_factory=list)
    is_unsynced: bool = False
    is_spoilt: bool = False

    def child(self, name):
        return next((each for each in self.children if each.name == name), None)

    def rename(self, name):
        self.name = name
        self.possible_names.add(name)

    def sync(self):
        self.is_unsynced = False
        self.children = [each for each in self.children if each.name]
        for each in self.children:
            each.possible_names = {each.name}

    def is_settled(self):
        return len(self.possible_names) == 1

    def is_whole(self):
        parts_are_whole = all(each.is_settled() and each.is_whole() for each in self.children)
        return parts_are_whole and not self.is_unsynced and not self.is_spoilt

    def paths(self, prefix=""):
        for each in self.children:
            if each.name:
                yield prefix + each.name
                yield from each.paths(f"{prefix}{each.name}/")


class Model:
    """It starts from an empty disk, and the calls are those of one request at a time."""

    def __init__(self):
        self.root = Entry(".", {"."})
        self.outcomes = defaultdict(set)  # for each name, since it was last certain at a reply

    def find(self, path):
        entry = self.root
        for name in path.split("/")[1:]:
            entry = {"": entry, ".": entry, "..": self.root}.get(name) or entry.child(name)
        return entry

    def add(self, path, is_unsynced):
        folder, name = path.rsplit("/", 1)
        if not self.find(path):
            self.find(folder).children.append(Entry(name, {None, name}))
        self.find(path).is_unsynced = is_unsynced

    def apply(self, call):
        if call.path.endswith(" (deleted)"):
            return
        if call.error:
            if call.kind in ("write", "sync") and call.planted != "kill":
                file = self.find(call.path)
                file.is_spoilt |= file.is_unsynced or call.kind == "write"
        elif call.kind in ("mkdir", "create"):
            self.add(call.path, is_unsynced=call.kind == "create")
        elif call.kind == "truncate":
            self.add(call.path, is_unsynced=True)
            self.find(call.path).is_spoilt = False
        elif call.kind == "link":
            self.add(call.second_path, is_unsynced=True)
        elif call.kind == "write":
            self.find(call.path).is_unsynced = True
        elif call.kind == "sync":
            self.find(call.path).sync()
        elif call.kind == "remove":
            self.find(call.path).rename(None)
        elif call.kind == "rename":
            folder, name = call.second_path.rsplit("/", 1)
            assert folder == call.path.rsplit("/", 1)[0], "the model has no moves between folders"
            if replaced := self.find(call.second_path):
                replaced.rename(None)
            self.find(call.path).rename(name)

    def possible_values(self):
        """For each name, the folders that a start could take for its value, or None."""
        claims = defaultdict(dict)
        for entry in self.root.child("data").children:
            for found in filter(None, map(VALUE_FOLDER.fullmatch, entry.possible_names - {None})):
                value = (int(found["order"]), found[0])
                claims[found["name"]][value] = entry.is_settled()
        return {
            name: {
                max(filter(None, kept), default=None)
                for kept in product(*([v] if sure else [v, None] for v, sure in values.items()))
            }
            for name, values in claims.items()
        }

    def check_change(self):
        for entry in self.root.child("data").children:
            for name in entry.possible_names - {None}:
                if (name == "format.json" or VALUE_FOLDER.fullmatch(name)) and not entry.is_whole():
                    raise UnsafeError(f"{name} could be left damaged")
        values = self.possible_values()
        for name in values.keys() | self.outcomes.keys():
            self.outcomes[name] |= values.get(name, {None})
            if len(self.outcomes[name]) > 2:
                raise UnsafeError(f"{name} could be neither old nor new: {self.outcomes[name]}")

    def check_reply(self, may_be_in_doubt):
        folder = self.root.child("data")
        if not folder.is_settled() or not folder.child("format.json").is_settled():
            raise UnsafeError("the folder or its format.json could be lost after a reply")
        values = self.possible_values()
        doubts = {name: each for name, each in values.items() if len(each) > 1}
        if doubts and not may_be_in_doubt:
            raise UnsafeError(f"a reply could be taken back: {doubts}")
        if not doubts:
            self.outcomes = defaultdict(set, values)


def check_power_cuts(calls, may_be_in_doubt=False):
    """`may_be_in_doubt` is for a disk that refuses even an undo. Returns the paths at the end."""
    model, has_changed = Model(), True
    for index, call in enumerate(calls):
        try:
            if call.kind == "reply":
                if has_changed:
                    model.check_reply(may_be_in_doubt)
                has_changed = False
            elif call.kind in CHANGING.split(","):
                model.apply(call)
                has_changed = True
                if model.root.child("data"):
                    model.check_change()
        except UnsafeError as error:
            story = [each for each in calls[: index + 1] if each.kind not in ("close", "stat")]
            lines = [" ".join(map(str, each)) for each in story[-25:]]
            raise UnsafeError("\n".join([f"{error}, after:", *lines])) from None
    return set(model.root.paths())


def assert_survives_power_cuts(disk, may_be_in_doubt=False):
    """The daemon has ended. If the model ends with other files, the log has missed a call."""
    assert check_power_cuts(disk.calls(), may_be_in_doubt) == disk.files()
