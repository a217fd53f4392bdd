"""The code that site generators run before a page is read: Liquid, Jinja, Hugo's shortcodes, JSX.

No pattern can rescan a file: each has a bounded length or depth, or stops at the next of its kind.
"""

import regex

_DEEPEST_BRACES = 8
_STRING = r"""(?<!\w)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\[\s\S])*+`)"""
# Paired tags with these names hold no prose.
CODE_NAMES = (
    r"(?i:highlight|code(?:-?block|-?snippet)?|pre|kbd|script|style|comment|console|terminal|shell"
    r"|(?:block|inline)?math|[kl]atex|tex|mermaid|plantuml|graphviz|chart|raw-?html|html"
    r"|[\w/-]+\.inline)(?![\w./-])"
)


def braces(line_end: str = r"\n") -> str:
    """Balanced braces, which pass only the line ends that `line_end` matches."""
    inner = "(?!)"
    for _ in range(_DEEPEST_BRACES):
        inner = rf"""\{{(?:[^{{}}"'`\n]++|{_STRING}|["'`]|{line_end}|{inner})*+\}}"""
    return inner


VALUE = r"\{\{[^{}]{0,500}\}\}"
STATEMENT = r"\{%(?:(?!\{%|%\})[\s\S]){0,5000}+%\}"
SHORTCODE = r"\{\{[<%](?:(?!\{\{[<%]|[>%]\}\})[\s\S]){0,5000}+[>%]\}\}"
_CODE_TAG = r"\{%-?\s*|\{\{[<%]\s*"
PAIRED_CODE = (
    rf"(?:{_CODE_TAG})(?:(?P<code>{CODE_NAMES})|(?P<code>[\w-]+)(?=[^{{}}]*\b(?:code)?lang=))"
    rf"(?:(?!(?:{_CODE_TAG})(?:end|/\s*)?(?P=code)\b)[\s\S])*+"
    rf"(?:{_CODE_TAG})(?:end|/\s*)(?P=code)\s*(?:-?%\}}|[>%]\}}\}})"
)
TAG = (
    r"</?(?:[A-Za-z][\w.:-]*+"
    rf"""(?:\s++(?:[\w:@.-]++(?:\s*=\s*(?:"[^"]*+"|'[^']*+'|{braces()}))?|{braces()}))*+\s*+)?/?>"""
)
_CODE = regex.compile(rf"{PAIRED_CODE}|{SHORTCODE}|{STATEMENT}|(?=<[^<>]*\{{)(?P<tag>{TAG})")
_EXPRESSION = regex.compile(rf"""(?<==\s*)(?:"[^"]*+"|'[^']*+')(*SKIP)(?!)|{braces()}""")


def without_code(text: str) -> str:
    """The same length and lines, but with no `<` or `>` in code for an HTML parser to trip on."""

    def hidden(code: regex.Match[str]) -> str:
        if code.re is _CODE and code["tag"]:
            return _EXPRESSION.sub(hidden, code[0])
        return regex.sub("[<>]", "_", code[0])

    return _CODE.sub(hidden, text) if "{" in text else text
