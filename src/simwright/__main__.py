"""`python -m simwright`."""

import os
import sys

if __name__ == "__main__":
    # `python -m` puts the current directory first in sys.path, where its files would shadow modules.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109 (pathlib could be shadowed)
        del sys.path[0]

    from simwright.cli.app import main

    main()
