"""Where a kernel's time goes."""

import ctypes
import json
from dataclasses import dataclass
from typing import Any

from ._capi import decode, ft_explain_options, lib
from ._context import Handle
from ._notebook import framed


@dataclass(frozen=True)
class Explanation:
    """The report of `ftc explain`, in each of its forms. A notebook shows the page."""

    text: str
    data: Any  # the JSON, parsed
    html: str
    svg: str  # the roofline plot

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return framed(self.html)


def explain(kernel: Handle, call: int | None) -> Explanation:
    context, options = kernel.context, ft_explain_options(call=call)
    with context:
        address = lib.ft_explain(kernel.address, ctypes.byref(options))
        made = Handle(context, address, lib.ft_explanation_free)
        forms = (context.require(lib.ft_explanation_text(made.address, k)) for k in range(4))
        text, data, page, plot = map(decode, forms)  # in the order of ft_explain_format
    return Explanation(text, json.loads(data), page, plot)
