"""gs:// paths. They go straight to gcsfs: etils would use TensorFlow wherever that is installed."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

import gcsfs  # noqa: F401  (upath would miss it only at the first read)
from upath.extensions import ProxyUPath


class BucketPath(ProxyUPath):
    """upath takes `[`, `*` and `?` in a path for a pattern when it lists, copies or removes. It
    would miss a run in "Thesis [2027]", and removing "a*" would remove "ab". These methods don't.
    """

    def mkdir(self, *args: Any, **options: Any) -> None:
        """Folders needn't be made, and gcsfs would create a bucket whose name was mistyped."""

    def glob(self, pattern: str, **options: Any) -> Iterator[Any]:
        first, _, rest = pattern.partition("/")
        for entry in self.iterdir() if self.is_dir() else ():
            if entry != self and fnmatchcase(entry.name, first):
                yield from entry.glob(rest) if rest else [entry]

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.exists():
            self.fs.rm_file(self.path)

    def rmdir(self, recursive: Any = True) -> None:
        for name in self.fs.find(self.path):
            self.fs.rm_file(name)

    def rename(self, target: Any, **options: Any) -> Any:
        names = self.fs.find(self.path)  # a file's own name, or those of all that a folder holds
        for name in names:
            self.fs.cp_file(name, target.path + name.removeprefix(self.path))
        for name in names:
            self.fs.rm_file(name)
        return target
