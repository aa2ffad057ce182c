"""`kernmark run` puts this folder on PYTHONPATH, so Python runs this file at start-up.

It makes `import kernmark` work without putting anything else on the path, switches the live emitters on,
and then runs the sitecustomize that it stands in front of. Any Python 3 may come by here.
"""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _run(name: str, folders: "list[str]") -> None:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if spec and spec.loader:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


if sys.version_info[:2] >= (3, 10) and "kernmark" not in sys.modules:
    _run("kernmark", [os.path.dirname(os.path.dirname(_HERE))])
    sys.modules["kernmark"].enable()

sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]
_run("sitecustomize", sys.path)
