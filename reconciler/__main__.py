"""The `heartbeats` command, also as `python -m reconciler`."""

import atexit
import gc


def main() -> None:
    # Looking for cycles among freshly imported modules, and again at exit, is a fifth of `status`.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from reconciler import cli

    cli.main()


if __name__ == "__main__":
    main()
