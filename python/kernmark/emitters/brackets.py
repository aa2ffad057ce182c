"""Lists in generated code, whose items may hold lists of their own."""

from __future__ import annotations


def split_outside_brackets(text: str, separator: str, opening: str, closing: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in opening) - (character in closing)
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
