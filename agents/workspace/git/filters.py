"""Gives a workspace the real content of files that git stores in another form, as LFS does.

The user's filter programs never run in a workspace, since they may need keys or the network. The
content comes from the checkout instead, and for other revisions from the user's LFS store.
"""

import filecmp
import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio

from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git, terminated

# The filter of the workspace's own git. Its arguments: the direction, and the file's path.
_FILTER = """\
given=$(mktemp) || exit
trap 'rm -f "$given"' EXIT
cat >"$given"
stored() {{ git cat-file blob "refs/hive/base:$path"; }}
in_lfs() {{
    pattern='s|^oid sha256:\\(\\([0-9a-f].\\)\\([0-9a-f].\\)[0-9a-f]*\\)$|\\2/\\3/\\1|p'
    echo {lfs_store}/"$(head -c 200 | LC_ALL=C sed -n "$pattern")"
}}
path=$2
real={originals}/$path
[ -f "$real" ] || real=$(stored | in_lfs)
if [ "$1" = clean ]; then
    if cmp -s "$given" "$real"; then stored; else cat "$given"; fi
    exit
fi
stored | cmp -s - "$given" || real=$(in_lfs <"$given")
if [ -f "$real" ]; then cat "$real"; else cat "$given"; fi
"""


async def filtered_files(user: Git, paths: Sequence[str]) -> list[str]:
    """Return those of `paths` that have a filter, and are regular files in the checkout."""
    answer = await user("check-attr", "-z", "--stdin", "filter", feed=terminated(paths, "\0"))
    fields = answer.split("\0")
    return [
        path
        for path, value in zip(fields[::3], fields[2::3], strict=False)
        if value not in ("unspecified", "unset")
        and (file := user.folder / path).is_file()
        and file.resolve() == file
    ]


class FilteredFiles:
    """The filtered files of one workspace. `own_folder` is where hive keeps its state."""

    def __init__(self, checkout: Checkout, root: Path, own_folder: Path) -> None:
        self._checkout = checkout
        self._root = root
        self._script = own_folder / "filter.sh"
        self._originals = own_folder / "originals"
        """Copies of the files that the LFS store lacks, as commands cannot see the checkout."""
        self._lfs_store = checkout.common_dir / "lfs/objects"
        self._record = own_folder / "filtered.json"
        """For each path, its index entry and the size and time of the copy."""

    async def provide(
        self, paths: Sequence[str], base: str, git: Git, environ: Mapping[str, str]
    ) -> None:
        """Copy the checkout's files into a new workspace, where they are as `base` has them."""
        if not paths:
            return
        edited = set(await git.paths("diff-index", "--cached", "--name-only", base))
        entries = _entries(await git.paths("ls-files", "--stage"), set(paths) - edited)
        await anyio.to_thread.run_sync(self._copy, entries)
        search = ("-zIE", "^oid sha256:[0-9a-f]{64}$", base, "--", ":(attr:filter=lfs)")
        pointers = await git("grep", *search, check=False)
        await anyio.to_thread.run_sync(self._keep_originals, paths, pointers)
        own = Git.isolated(self._root, environ)
        await self._install_filter(own, paths)
        # An entry with no file size makes git compare the content, through the filter.
        theirs = _entries(await own.paths("ls-files", "--stage"), set(entries))
        await own("update-index", "-z", "--index-info", feed=terminated(theirs.values(), "\0"))

    async def reset_unchanged(self, git: Git) -> set[str]:
        """Put the stored form of each unedited file in the index, and return those files."""
        if not self._record.exists():
            return set()
        recorded = json.loads(self._record.read_text())
        unchanged = await anyio.to_thread.run_sync(
            lambda: {
                path: entry
                for path, (entry, signature) in recorded.items()
                if self._is_unchanged(path, signature)
            }
        )
        await git("update-index", "-z", "--index-info", feed=terminated(unchanged.values(), "\0"))
        return set(unchanged)

    def _copy(self, entries: Mapping[str, str]) -> None:
        for path in entries:
            shutil.copy2(self._checkout.root / path, self._root / path)
        record = {path: (entry, _signature(self._root / path)) for path, entry in entries.items()}
        self._record.write_text(json.dumps(record))

    def _keep_originals(self, paths: Sequence[str], pointers: str) -> None:
        """Copy the files whose pointers, as `git grep` lists them, lead to no content."""
        found = re.findall(r"(?m)^\w+:([^\0]+)\0oid sha256:(\w+)$", pointers)
        stored = {
            path for path, oid in found if (self._lfs_store / oid[:2] / oid[2:4] / oid).exists()
        }
        for path in set(paths) - stored:
            (self._originals / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self._checkout.root / path, self._originals / path)

    def _is_unchanged(self, path: str, signature: list[int]) -> bool:
        copy, original = self._root / path, self._checkout.root / path
        if copy.is_symlink() or not copy.is_file():
            return False
        return _signature(copy) == signature or (
            original.is_file() and filecmp.cmp(copy, original, shallow=False)
        )

    async def _install_filter(self, own: Git, paths: Sequence[str]) -> None:
        places = {"originals": self._originals, "lfs_store": self._lfs_store}
        script = _FILTER.format_map({name: shlex.quote(str(at)) for name, at in places.items()})
        self._script.write_bytes(os.fsencode(script))
        for direction in ("smudge", "clean"):
            command = f"sh {shlex.quote(str(self._script))} {direction} %f"
            await own("config", f"filter.hive.{direction}", command)
        patterns = ("/" + re.sub(r'[][*?\\\s"]', "?", path) for path in paths)
        attributes = terminated(f"{pattern} filter=hive" for pattern in patterns)
        (self._root / ".git/info/attributes").write_bytes(os.fsencode(attributes))


def _entries(staged: Sequence[str], paths: set[str]) -> dict[str, str]:
    """Return the lines of `ls-files --stage` for those of `paths` that are regular files."""
    by_path = {line.split("\t", 1)[1]: line for line in staged if line.startswith("100")}
    return {path: line for path, line in by_path.items() if path in paths}


def _signature(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns, status.st_mode]
