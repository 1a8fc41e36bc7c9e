"""OpenCL C's debug information: its files, its vectors, and the names that typedefs give."""

from lanescope.spirv.llvm.debug import DebugInfo, Place


class OpenclDebugInfo(DebugInfo):
    def place(self, reference: str) -> Place:
        node = self.node(reference)
        file = node.get("file") or self.node(node.get("scope", "")).get("file", "")
        return self.node(file).get("filename", ""), int(node.get("line", 0))

    def type(self, reference: str) -> int:
        node = self.node(reference)
        if node["kind"] in ("const_type", "volatile_type", "restrict_type", "atomic_type"):
            return self.type(node.get("baseType", ""))
        if node["kind"] in ("typedef", "enumeration_type") and "name" in node:
            name, base = self._writer.string(node["name"]), self.type(node.get("baseType", ""))
            return self._shared("Typedef", name, base, *self._where(""), self._shared("InfoNone"))
        if "DIFlagVector" in node.get("flags", ""):
            return self._shared("TypeVector", self.type(node["baseType"]), *self._counts(node))
        return super().type(reference)
