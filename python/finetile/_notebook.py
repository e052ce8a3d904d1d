"""How things show themselves in a notebook."""

import html
import sys
from collections.abc import Callable, Mapping


def listings(texts: Mapping[str, str]) -> str:
    """Each text that is not empty, under its title."""
    return "".join(
        f"<details open><summary>{title}</summary><pre>{html.escape(text)}</pre></details>"
        for title, text in texts.items()
        if text
    )


def without_includes(code: str) -> str:
    lines = code.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("#include")).lstrip("\n")


def framed(page: str) -> str:
    """A whole page, whose styles must not reach the notebook's."""
    style = "width: 100%; height: 48em; border: 0; resize: vertical; background: white"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def progress_bar() -> Callable[[float, str], None] | None:
    """A function that shows a fraction and a line of text in one place; None outside a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return None
    from IPython.display import display

    handle = display({"text/plain": "tuning"}, raw=True, display_id=True)

    def show(fraction: float, text: str) -> None:
        bar = f'<progress value="{min(fraction, 1):.3f}"></progress> {html.escape(text)}'
        handle.update({"text/html": bar, "text/plain": text}, raw=True)

    return show
