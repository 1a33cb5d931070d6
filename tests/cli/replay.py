"""Judges a plan by running its graph over memory whose 32-byte cells hold labels in place of data."""

CELL = 32


def replay(graph, plan):
    at = {tensor["name"]: (tensor["offset"], tensor["size"]) for tensor in plan["tensors"] if tensor["size"]}
    shapes = {tensor["name"]: tensor["shape"] for tensor in graph["tensors"]}
    cuts = [segment["offset"] for segment in plan["segments"]]
    memory, values = {}, {}

    def cells(offset, size):
        assert offset % CELL == 0 and offset + size <= plan["arena"]["io_end"]
        assert not any(offset < cut < offset + size for cut in cuts)
        return range(offset // CELL, -(-(offset + size) // CELL))

    def store(name):
        values[name] = [(name, cell) for cell in cells(*at[name])]
        memory.update(zip(cells(*at[name]), values[name]))

    def load(name):
        assert name not in at or [memory.get(cell) for cell in cells(*at[name])] == values[name], f"{name} is lost"

    for name in filter(at.__contains__, graph["inputs"]):
        store(name)
    for op, planned in zip(graph["ops"], plan["ops"]):
        inputs = [name for name in op["inputs"] if name in at]
        outputs = [name for name in op["outputs"] if name in at]
        for name in inputs:
            load(name)
        if planned["action"] != "kernel":
            sources = inputs if planned["action"] == "in_place" else op["inputs"][:1]
            values[op["outputs"][0]] = [label for name in sources for label in values.get(name, [])]
            load(op["outputs"][0])
            continue
        for name in outputs:
            store(name)
        for workspace in zip(planned.get("workspaces", []), op.get("workspaces", [])):
            memory.update((cell, None) for cell in cells(*workspace))
        lined_up = [name for name in inputs if "overwrites" in planned and at[name] == at[outputs[0]]
                    and shapes[name] == shapes[outputs[0]]]
        for name in outputs + [name for name in inputs if name not in lined_up]:
            load(name)
        for side in filter(lambda side: op.get("continuous_" + side), ("inputs", "outputs")):
            for first, second in zip(op[side], op[side][1:]):
                assert at[second][0] == at[first][0] + -(-(at[first][1] + 32) // 512) * 512 not in cuts
    for name in graph["inputs"] + graph["outputs"]:
        load(name)
