"""Leads editable installs from the user's checkout to this task's worktree."""
import os
import sys


def _redirect():
    checkout, tree = os.environ.get("DSR_CHECKOUT"), os.environ.get("DSR_WORKTREE")
    if not checkout or not tree:
        return

    def twin(path):
        real = os.path.realpath(path)
        if not (real + "/").startswith(checkout + "/"):
            return path
        moved = tree + real[len(checkout):]
        return moved if os.path.exists(moved) or os.path.exists(moved + ".py") else path

    sys.path[:] = [twin(path) for path in sys.path]
    # For some layouts, setuptools installs a finder in place of a path.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            packages = getattr(module, "MAPPING", {})
            for package, path in packages.items():
                packages[package] = twin(path)


def _run_shadowed():
    """Runs the sitecustomize that this one stands in front of, if there is one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


_redirect()
_run_shadowed()
