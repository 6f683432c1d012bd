"""Giving every box of a large scene its place in a tree of groups."""

from collections import defaultdict

from tutor.draw.folding.arrangement import arranged
from tutor.draw.folding.outline import outline
from tutor.draw.folding.parts import Part
from tutor.draw.folding.wiring import Wiring
from tutor.draw.richtext import Text
from tutor.draw.scene import Group, Look, Scene
from tutor.draw.story import Story


def groups_of(story: Story, scene: Scene) -> dict[str, Group]:
    wiring, groups = Wiring(story, scene), {}
    homes = {}

    def add(part: Part, path: tuple[str, ...]) -> list[str]:
        keys = []
        for each in arranged(wiring, part, not path):
            if len(each.ops) == 1:
                homes[each.ops[0]] = path
                keys += wiring.boxes_of[each.ops[0]]
                continue
            key, value = f"group{len(groups)}", story.trace.ops[each.ops[-1]].outputs[0]
            name = each.title or story.name(value)
            looks = [Look(story.first, "plain", ((Text(name, "name"),),))]
            groups[key] = Group(name=name, value=value, members=[], looks=looks)
            groups[key].members = add(each, (*path, key))
            keys.append(key)
        return keys

    if wiring.boxes_of:
        add(outline(story, wiring.boxes_of), ())
    for keys in wiring.sources.values():
        paths = [homes[op] for op in wiring.users(keys)]
        if shared := [x[0] for x in zip(*paths) if len(set(x)) == 1]:
            groups[shared[-1]].members += keys
    return groups
