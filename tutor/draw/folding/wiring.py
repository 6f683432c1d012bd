"""How the boxes of a scene belong to ops, and feed each other."""

from collections import defaultdict

from tutor.draw.scene import Scene
from tutor.draw.story import Story


class Wiring:
    def __init__(self, story: Story, scene: Scene) -> None:
        self.story, self.scene = story, scene
        self.heads: dict[str, list[str]] = {key: [] for key in scene.boxes}
        self.tails: dict[str, list[str]] = {key: [] for key in scene.boxes}
        for arrow in scene.arrows:
            self.heads[arrow.tail].append(arrow.head)
            self.tails[arrow.head].append(arrow.tail)
        self.op_of: dict[str, int] = {}
        self.boxes_of: dict[int, list[str]] = defaultdict(list)
        # The values that no op in the picture made. A leaf may have an AccumulateGrad box too.
        self.sources: dict[int, list[str]] = defaultdict(list)
        for key, box in scene.boxes.items():
            op = story.producer.get(box.value)
            is_leaf = story.trace.values[box.value].is_leaf
            if op is None or (is_leaf and f"op{op}" not in scene.boxes):
                self.sources[box.value].append(key)
            else:
                self.op_of[key] = op
                self.boxes_of[op].append(key)

    def users(self, keys: list[str]) -> set[int]:
        """The ops that these boxes feed."""
        return {self.op_of[x] for key in keys for x in self.heads[key] if x in self.op_of}

    def makers(self, op: int) -> set[int]:
        """The other ops that feed this one."""
        tails = (tail for key in self.boxes_of[op] for tail in self.tails[key])
        return {self.op_of[tail] for tail in tails if tail in self.op_of} - {op}
