"""The structs and enums of some public headers, as the compiler's debug information has them."""
import math
import re

from installed import call, including_all


def read_entries(text):
    """The DWARF entries that readelf prints, by offset. Each has its attributes and `children`."""
    entries, parents = {}, {}
    for line in text.splitlines():
        if start := re.match(r" <(\d+)><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
            depth = int(start[1])
            entry = entries[int(start[2], 16)] = parents[depth] = {"tag": start[3], "children": []}
            if depth:
                parents[depth - 1]["children"].append(entry)
        elif attribute := re.match(r" +<\w+> +DW_AT_(\w+) *:.* <?(-?\w+)>?$", line.rstrip()):
            entry[attribute[1]] = attribute[2]
    for entry in entries.values():
        if "type" in entry:
            entry["type"] = entries[int(entry["type"], 16)]
    return entries.values()


def size_of(kind):
    if "byte_size" in kind:
        return int(kind["byte_size"], 0)
    return size_of(kind["type"]) * math.prod(int(bounds["upper_bound"], 0) + 1
                                             for bounds in kind["children"])


def members_of(struct, prefix="", start=0):
    """Each member's offset and size, by name. A struct with no name counts as its members."""
    members = {}
    for member in struct["children"]:
        name, kind = prefix + member.get("name", ""), member["type"]
        offset = start + int(member.get("data_member_location", "0"), 0)
        if kind["tag"] in ("structure_type", "union_type") and "name" not in kind:
            members |= members_of(kind, name + ".", offset)
        else:
            members[name] = (offset, size_of(kind))
    return members


def declared_types(include, folder):
    """Each struct's size and members, and each enum constant's value. `folder` is for its files."""
    (folder / "types.c").write_text(including_all(include))
    call("gcc", "-I", include, "-g", "-fno-eliminate-unused-debug-types", "-c", "types.c",
         cwd=folder)
    structs, constants = {}, {}
    for entry in read_entries(call("readelf", "--debug-dump=info", "types.o", cwd=folder)):
        name = entry.get("name", "")
        kind = entry.get("type", entry) if entry["tag"] == "typedef" else entry
        if not name.lower().startswith("ml_"):
            continue
        if kind["tag"] == "enumerator":
            constants[name] = int(entry["const_value"], 0)
        elif kind["tag"] in ("structure_type", "union_type") and "byte_size" in kind:
            structs[name] = (size_of(kind), members_of(kind))
    return structs, constants
