"""Gives each tensor and op a name of its own. An invented name never takes one that means something in the file."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from .graphs import Graph
from .ops import Resolved
from .tensors import Claim, Name, Tensor


def _distinct(wanted: Sequence[Name], taken: Iterable[str], avoided: dict[Claim, Container[str]]) -> list[str]:
    """Whoever cannot have a name gets it with a number."""
    names, used, repeats = [""] * len(wanted), set(taken), Counter[str]()
    for index in sorted(range(len(wanted)), key=lambda index: wanted[index].claim):
        text, claim = wanted[index]
        if text not in used and text not in avoided.get(claim, ()):
            used.add(text)
            names[index] = text
    for index, (text, _) in enumerate(wanted):
        while not names[index]:
            repeats[text] += 1
            numbered = f"{text}#{repeats[text] + 1}"
            if numbered not in used and numbered not in avoided[Claim.INVENTED]:
                used.add(numbered)
                names[index] = numbered
    return names


class Namer:
    def __init__(self, main: Graph) -> None:
        graphs = list(main.nested())
        self.main_tensors, self.main_nodes = main.names(), {node.name for node in main.nodes}
        self.all_tensors = {name for graph in graphs for name in graph.names()}
        self.all_nodes = {node.given_name for graph in graphs for node in graph.nodes}

    def tensors(self, graph: Resolved, outer: dict[Tensor, str], is_main: bool) -> dict[Tensor, str]:
        """Each graph has names of its own, except that what a body captures keeps its `outer` name."""
        own = [x for x in dict.fromkeys([*graph.inputs, *graph.outputs, *graph.tensors()]) if x not in outer]
        avoided: dict[Claim, Container[str]] = {Claim.BODY: self.main_tensors if is_main else (),
                                                Claim.INVENTED: self.all_tensors}
        return outer | dict(zip(own, _distinct([x.name for x in own], outer.values(), avoided)))

    def ops(self, graph: Resolved, is_main: bool) -> list[str]:
        return _distinct([op.name for op in graph.ops], (),
                         {Claim.BODY: self.main_nodes if is_main else (), Claim.INVENTED: self.all_nodes})
