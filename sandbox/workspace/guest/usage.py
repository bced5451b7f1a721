"""Measures what the workspace uses as a whole. The kernel's limits on a process know nothing of its siblings."""

import os

GONE = (FileNotFoundError, ProcessLookupError)


def _bytes_in(path: str, fields: "tuple[bytes, ...]") -> "int | None":
    try:
        with open(path, "rb") as file:
            sizes = [int(line.split()[1]) for line in file if line.startswith(fields)]
    except (*GONE, PermissionError):
        return None
    return 1024 * sum(sizes) if sizes else None


def _threads_by_process() -> "list[list[str]]":
    processes = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            processes.append([f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")])
        except GONE:
            pass
    return processes


def _memory(threads: "list[str]", exact: bool) -> int:
    # Any live thread speaks for its process. The first may have ended before the others.
    for thread in threads:
        shares = exact and _bytes_in(f"{thread}/smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))
        size = shares or _bytes_in(f"{thread}/status", (b"RssAnon:", b"RssShmem:", b"VmSwap:", b"VmPTE:"))
        if size is not None:
            return size
    return 0


def exceeded(limits: "dict[str, int]", own_threads: int) -> "str | None":
    """The name of a limit that is exceeded at this moment."""
    stored = 0
    for folder in ("/workspace", "/tmp", "/dev/shm"):
        disk = os.statvfs(folder)
        used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
        stored += used
        if used > limits["diskBytes"]:
            return "diskBytes"
        # The folder itself and `artifacts` are not the code's doing.
        if disk.f_files - disk.f_ffree - 2 > limits["files"]:
            return "files"
    processes = _threads_by_process()
    if sum(map(len, processes)) - own_threads > limits["processes"]:
        return "processes"
    # The quick figure counts pages that forked processes share once for each, so the slow one has the last word.
    for exact in (False, True):
        if stored + sum(_memory(threads, exact) for threads in processes) <= limits["memoryBytes"]:
            return None
    return "memoryBytes"
