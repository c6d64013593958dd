"""gs:// paths. They go straight to gcsfs: etils would use TensorFlow wherever that is installed."""

from typing import Any

import gcsfs  # noqa: F401  (upath would miss it only at the first read)
from upath.extensions import ProxyUPath


class BucketPath(ProxyUPath):
    def mkdir(self, *args: Any, **options: Any) -> None:
        """Folders needn't be made, and gcsfs would create a bucket whose name was mistyped."""

    def rename(self, target: Any, **options: Any) -> Any:
        """upath's own trips over the markers of folders."""
        copy = self.copy(target)
        self.fs.rm(self.path, recursive=True)
        return copy
