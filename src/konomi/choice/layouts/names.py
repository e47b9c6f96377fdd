"""What people usually call the parts of a choice data set. Columns are in `bare_name` form."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from string import ascii_lowercase

from konomi.core.errors import fold
from konomi.io.table import bare_name

TASK = (
    *("task", "taskid", "choiceset", "choicesetid", "set", "setid", "chid", "obsid", "question"),
    *("ques", "situation", "設問", "設問番号", "質問", "質問番号", "タスク", "課題", "選択セット"),
)
ALTERNATIVE = (
    *("alternative", "alternativeid", "alt", "altid", "concept", "conceptid", "option"),
    *("選択肢", "選択肢番号", "コンセプト", "代替案"),
)
POSITION = ("position", "profile", "card", "order", "位置", "表示順", "カード")
CHOICE = ("choice", "chosen", "selected", "response", "answer", "選択", "選択結果", "回答")
VERSION = ("version", "block", "バージョン", "ブロック")
AVAILABLE = ("available", "availability", "avail", "av", "offered", "利用可能")
WEIGHT = ("weight", "weights", "wt", "ウェイト", "ウエイト", "重み")

_NONE = re.compile(
    r"none(of\w+|option)?|neither|nothing|no(choice|purchase|buy)|optout|outside(good|option)?"
    r"|なし|該当なし|非購入|(どれも|いずれも|どちらも).*ない|買わない|購入しない|選ばない"
)


def means_none(name: str) -> bool:
    return bool(_NONE.fullmatch(bare_name(name).strip("()")))


def are_numbers(names: Sequence[str]) -> bool:
    return all(fold(name).isdecimal() for name in names)


def are_positions(names: Sequence[str]) -> bool:
    """Whether the names only say where an alternative stood: 1, 2; A, B; 製品A, 製品B."""
    folded = {fold(name) for name in names}
    prefix = commonprefix(list(folded)).rstrip("0123456789")
    ends = {name.removeprefix(prefix) for name in folded}
    return (
        are_numbers(names)
        or ends == set(ascii_lowercase[: len(ends)])
        or ends == {str(number + 1) for number in range(len(ends))}
        or folded <= {"left", "middle", "right", "左", "中", "右"}
    )
