import re
import unicodedata

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zs", "Zl", "Zp"}
# Unicode's default-ignorable code points that lie outside those categories.
_IGNORABLE = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


def clip(text: str, length: int) -> str:
    """Shortens text, and says so."""
    return text if len(text) <= length else f"{text[:length]}… [{len(text) - length} more characters]"


def visible(text: str) -> str:
    """Spells out control, invisible and direction-changing characters, so that text cannot hide or restyle itself."""
    return "".join(f"\\u{{{ord(character):x}}}" if _is_hidden(character) else character for character in text)


def _is_hidden(character: str) -> bool:
    if character in "\n\t ":
        return False
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(_IGNORABLE.match(character))
