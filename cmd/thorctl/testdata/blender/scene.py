"""Writes the test scene: blender --background --python scene.py -- FOLDER

It leaves room.blend, which is compressed; moved.blend, in which the wall has moved;
and deep/poster.blend, which refers to an image outside its folder.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import bpy

FOLDER = Path(sys.argv[-1])
RED, GREEN, BLUE, BLACK = (0.8, 0, 0, 1), (0, 0.6, 0, 1), (0, 0, 0.7, 1), (0, 0, 0, 1)


def group(name: str) -> tuple[Any, Any]:
    """Returns a node group with one colour output, and the socket that feeds it."""
    tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
    if hasattr(tree, "interface"):  # since Blender 4.0
        tree.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    else:
        tree.outputs.new("NodeSocketColor", "Color")
    return tree, tree.nodes.new("NodeGroupOutput").inputs[0]


def material(name: str) -> tuple[Any, Any]:
    made = bpy.data.materials.new(name)
    made.use_nodes = True
    return made, made.node_tree.nodes["Principled BSDF"]


def nested(name: str, kind: str, depth: int = 6) -> tuple[Any, Any, Any]:
    """Returns a material, its shader, and the node deep in its groups that colours it."""
    tree, end = group(name)
    source = tree.nodes.new(kind)
    tree.links.new(source.outputs["Color"], end)
    made, shader = material(name)
    for level in range(depth + 1):
        inner = tree
        tree, end = group(name) if level < depth else (made.node_tree, shader.inputs["Base Color"])
        node = tree.nodes.new("ShaderNodeGroup")
        node.node_tree = inner
        tree.links.new(node.outputs[0], end)
    return made, shader, source


def checks(name: str, first: Any, second: Any, metallic: float = 0) -> Any:
    made, shader, checker = nested(name, "ShaderNodeTexChecker")
    checker.inputs["Color1"].default_value, checker.inputs["Color2"].default_value = first, second
    checker.inputs["Scale"].default_value = 3.9
    shader.inputs["Metallic"].default_value = metallic
    return made


def pictured(name: str) -> Any:
    image = bpy.data.images.new(name, 8, 4)
    image.pixels = [1, 1, 0, 1] * 16 + [1, 0.5, 0, 1] * 16
    image.filepath_raw, image.file_format = str(FOLDER / f"{name}.png"), "PNG"
    image.save()
    made, shader = material(name)
    node = made.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = image
    made.node_tree.links.new(node.outputs["Color"], shader.inputs["Base Color"])
    return made


def cube(name: str, *worn: Any) -> Any:
    bpy.ops.mesh.primitive_cube_add(size=1, location=(2 * len(bpy.data.objects), 0, 0))
    obj = bpy.context.object
    obj.name = name
    for each in worn:
        obj.data.materials.append(each)
    return obj


def duplicate(original: Any, name: str) -> Any:
    obj = original.copy()
    obj.name, obj.location.y = name, 3
    bpy.context.scene.collection.objects.link(obj)
    return obj


bpy.ops.wm.read_factory_settings(use_empty=True)
brick = checks("brick", RED, BLUE)

wall = cube("wall.001", brick)
wall["room"] = "den"
duplicate(wall, "wall.002")

cube("brass", checks("brass", GREEN, GREEN, metallic=1)).parent = wall
cube("coal", checks("coal", BLACK, BLACK)).hide_set(True)  # in the viewport alone

# Slot 0 is unused, so slots and primitives are numbered differently.
shelf = cube("shelf", brick, checks("moss", GREEN, BLACK), pictured("poster"))
for face in shelf.data.polygons:
    face.material_index = 1 + face.index % 2

paint, shader = material("paint")
shader.inputs["Base Color"].default_value = BLUE
fence = cube("fence", paint)
row = fence.modifiers.new("row", "ARRAY")
row.count, row.relative_offset_displace, row.show_viewport = 3, (0, 0, 2), False

tinted = nested("tinted", "ShaderNodeObjectInfo")[0]
cup = cube("cup.red", tinted)
cup.color = RED
duplicate(cup, "cup.blue").color = BLUE

lost, _, node = nested("lost", "ShaderNodeTexImage")
node.image = bpy.data.images.new("gone", 1, 1)
node.image.source, node.image.filepath = "FILE", "//gone.png"
lost.diffuse_color = RED
cube("lost", lost)

crowded = cube("crowded", checks("lawn", GREEN, GREEN))
while len(crowded.data.uv_layers) < 8:
    crowded.data.uv_layers.new()

cube("hidden", brick).hide_render = True

bpy.ops.object.text_add()
bpy.context.object.name, bpy.context.object.data.body = "sign", "L"
bpy.context.object.data.materials.append(paint)

# A collection that is drawn only through an instance.
kit = bpy.data.collections.new("kit")
peg = cube("peg", paint)
bpy.context.scene.collection.objects.unlink(peg)
kit.objects.link(peg)
bpy.ops.object.collection_instance_add(collection="kit", location=(0, 9, 0))

trap = bpy.data.texts.new("trap.py")
trap.write(f"open({str(FOLDER / 'script-ran')!r}, 'w')")
trap.use_module = True

bpy.context.view_layer.objects.active = fence
bpy.ops.object.mode_set(mode="EDIT")
bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "room.blend"), compress=True)

bpy.ops.object.mode_set(mode="OBJECT")
for obj in list(bpy.data.objects):
    if obj not in (fence, wall):
        bpy.data.objects.remove(obj)
wall.location.z = 5
bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "moved.blend"), compress=False)

wall.data.materials[0] = bpy.data.materials["poster"]
(FOLDER / "deep").mkdir()
bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "deep" / "poster.blend"))
