"""What a set of programs holds of the machine, read from /proc."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# PostgreSQL's main segment, the small System V one that guards it, and the dynamic ones.
SHARED_SEGMENT = re.compile(r" /(dev/zero|anon_hugepage|SYSV|dev/shm/PostgreSQL\.)")
MAPPING = re.compile(r"^([0-9a-f]+-[0-9a-f]+ .*)$(?s:.*?)^Pss: +(\d+) kB", re.M)


def read_proc(pid: int, name: str) -> str:
    """Empty once the program has exited."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _children() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for other in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        if stat := read_proc(other, "stat"):
            children.setdefault(int(stat.rpartition(")")[2].split()[1]), []).append(other)
    return children


def children_of(pid: int) -> list[int]:
    return _children().get(pid, [])


def descendants(pid: int) -> list[int]:
    """Its children, their children and so on, without itself."""
    children = _children()
    found = list(children.get(pid, []))
    for child in found:
        found += children.get(child, [])
    return found


def pss_bytes(pids: Iterable[int]) -> int:
    """Their proportional share of memory, without PostgreSQL's shared memory."""
    mappings = (mapping for pid in pids for mapping in MAPPING.findall(read_proc(pid, "smaps")))
    return 1024 * sum(int(kb) for header, kb in mappings if not SHARED_SEGMENT.search(header))


def anonymous_bytes(pids: Iterable[int]) -> int:
    """What they have allocated and touched."""
    sizes = (kb for pid in pids for kb in re.findall(r"^RssAnon:\s*(\d+)", read_proc(pid, "status"), re.M))
    return 1024 * sum(map(int, sizes))


def descriptors(pids: Iterable[int]) -> int:
    count = 0
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            count += len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return count
