"""Leads editable installs from the user's checkout to this task's worktree."""
import os
import sys


def _redirect():
    checkout, tree = os.environ.get("DSR_CHECKOUT"), os.environ.get("DSR_WORKTREE")
    if not checkout or not tree:
        return

    def within(path, folder):
        return (path + "/").startswith(os.path.realpath(folder) + "/")

    # Installed packages, and what the user named, may be in an ignored folder.
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)

    trees = os.path.dirname(os.path.dirname(tree))

    def twin(path):
        real = os.path.realpath(path)
        if within(real, trees) and not within(real, os.path.dirname(tree)):
            # A setup that trees share ran in another one.
            return os.path.join(tree, *os.path.relpath(real, trees).split(os.sep)[2:])
        installed = "site-packages" in real or any(
            within(real, prefix) and not within(checkout, prefix) for prefix in (sys.prefix, sys.base_prefix))
        if not within(real, checkout) or within(real, tree) or installed or path in named:
            return path
        return tree + real[len(checkout):]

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
