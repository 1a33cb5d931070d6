"""Judges a plan by running its graph over memory whose 16-byte cells hold labels in place of data."""

import math

CELL = 16


def replay(graph, plan):
    placed = {tensor["name"]: tensor for tensor in plan["tensors"] if tensor["size"]}
    tensors = {tensor["name"]: tensor for tensor in graph["tensors"]}
    spaces = plan.get("spaces", [{"name": "arena", "size": plan["arena"]["io_end"]}])
    sizes = {space["name"]: space["size"] for space in spaces}
    cuts = [segment["offset"] for segment in plan["segments"]]
    memory, values = {}, {}

    def cells(space, offset, size):
        assert offset % CELL == 0 and offset + size <= sizes[space]
        assert space != "arena" or not any(offset < cut < offset + size for cut in cuts)
        return [(space, cell) for cell in range(offset // CELL, -(-(offset + size) // CELL))]

    def home(name):
        tensor = placed[name]
        return cells(tensor.get("space", "arena"), tensor["offset"], tensor.get("stored", tensor["size"]))

    def store(name):
        values[name] = [(name, cell) for cell in home(name)]
        memory.update(zip(home(name), values[name]))

    def load(name):
        assert name not in placed or [memory.get(cell) for cell in home(name)] == values[name], f"{name} is lost"

    def share(op, planned):
        """Tensors are int8 here, and a Slice or a Split is along the last axis."""
        sources = op["inputs"] if planned["action"] == "in_place" else op["inputs"][:1]
        labels = [label for name in sources for label in values.get(name, [])]
        start = op.get("attrs", {}).get("starts", [0])[0]
        for name in op["outputs"][:None if op["type"] == "Split" else 1]:
            values[name] = labels[start // CELL:][:len(home(name))] if name in placed else []
            start += math.prod(tensors[name]["shape"])
            load(name)
        assert len({placed[name].get("layout") for name in sources + op["outputs"] if name in placed}) <= 1

    def run_kernel(op, planned):
        inputs, outputs = ([name for name in op[side] if name in placed] for side in ("inputs", "outputs"))
        for name in outputs:
            store(name)
        offsets = planned.get("workspaces", [])
        spaces = planned.get("workspace_spaces", ["arena"] * len(offsets))
        for workspace in zip(spaces, offsets, planned.get("workspace_sizes", op.get("workspaces", []))):
            memory.update((cell, None) for cell in cells(*workspace))
        lined_up = [name for name in inputs if "overwrites" in planned and home(name) == home(outputs[0])
                    and tensors[name]["shape"] == tensors[outputs[0]]["shape"]]
        for name in outputs + [name for name in inputs if name not in lined_up]:
            load(name)
        for side in filter(lambda side: op.get("continuous_" + side) and cuts, ("inputs", "outputs")):
            for first, second in zip(op[side], op[side][1:]):
                after = placed[first]["offset"] + -(-(placed[first]["size"] + 32) // 512) * 512
                assert placed[second]["offset"] == after not in cuts

    given = [name for name in placed if name in graph["inputs"] or tensors[name].get("constant")]
    for name in given:
        store(name)
    order = plan.get("order", range(len(graph["ops"])))
    assert sorted(order) == list(range(len(graph["ops"])))
    for op, planned in ((graph["ops"][index], plan["ops"][index]) for index in order):
        for name in op["inputs"]:
            load(name)
        (run_kernel if planned["action"] == "kernel" else share)(op, planned)
    for name in [name for name in given if name not in plan.get("donated", [])] + graph["outputs"]:
        load(name)
    for output, source in graph.get("shares", {}).items():
        assert output not in placed or home(output)[0] == home(source)[0]
    for name, size in sizes.items():
        assert sum(cause["bytes"] for cause in plan.get("causes", []) if cause.get("space", "arena") == name) == size
